// Without `validatorUrl: null`, Swagger UI would report this server's address to swagger.io.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null });
