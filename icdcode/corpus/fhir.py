"""FHIR R4: notes from DocumentReference resources, and their codes from Condition resources."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from email.message import Message
from typing import Any, NamedTuple

from icdcode.codes.label import CM, WHO, kind_of, revision_of
from icdcode.codes.written import Written
from icdcode.corpus.documents import Scan, document_text
from icdcode.corpus.files import count_and_warn
from icdcode.corpus.note_text import readable
from icdcode.corpus.record import Record, is_real
from icdcode.corpus.spool import Spool
from icdcode.storage.errors import InputError

OTHER_TYPES = "FHIR resources of other types"
WITHDRAWN = "FHIR documents that were superseded or entered in error"
NO_CONTENT = "FHIR attachments that are not in the export (no URL is fetched)"
OTHER_FORMS = "FHIR attachments beside the form of their document that is read"
OTHER_CONTENT = "FHIR attachments of a type that is not read"
SCANS = "FHIR documents that are scans without text"
UNCONFIRMED = "FHIR conditions that are unconfirmed, refuted or entered in error"
NOT_ICD = "FHIR conditions without an ICD code"
NO_NOTE = "FHIR conditions of no note's encounter"

# A document's attachments are one text in several forms. The first form here is preferred.
_FORMS = {
    "text/plain": "text",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/rtf": "rtf",
    "application/rtf": "rtf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/pdf": "pdf",
}
SYSTEM_URIS = {
    "icd9_diagnosis": "http://hl7.org/fhir/sid/icd-9-cm",
    CM: "http://hl7.org/fhir/sid/icd-10-cm",
    WHO: "http://hl7.org/fhir/sid/icd-10",
}
_SYSTEMS = {uri: system for system, uri in SYSTEM_URIS.items()} | {
    "urn:oid:2.16.840.1.113883.6.90": CM,
    "urn:oid:2.16.840.1.113883.6.103": "icd9_diagnosis",
    "urn:oid:2.16.840.1.113883.6.3": WHO,
}
_NATIONAL = re.compile(r"icd-?10", re.I)  # Such as ICD-10-GM and ICD-10-AM.
_RETRACTED = {"refuted", "entered-in-error"}
_NOT_ESTABLISHED = {"unconfirmed", "provisional", "differential", *_RETRACTED}
_SHAPE_ERRORS = (AttributeError, TypeError, KeyError, IndexError, ValueError)


class _Attachment(NamedTuple):
    content_type: str
    stored: tuple[int, int] | None  # Where the spool has its base64 data.
    url: str = ""


class _Document(NamedTuple):
    place: str
    id: str
    encounter: str  # This and the next are references, as written.
    subject: str
    time: str
    split: str
    attachments: list[_Attachment]


class _Condition(NamedTuple):
    place: str
    id: str
    encounter: str
    subject: str
    documents: list[str]
    codes: list[Written]


class Resources:
    """Gathers the resources of bundles and bulk files, which may refer to later ones."""

    def __init__(self, left_out: Counter[str]) -> None:
        self._left_out, self._spool = left_out, Spool()
        self._documents: list[_Document] = []
        self._conditions: list[_Condition] = []
        self._binaries: dict[str, _Attachment] = {}
        self._diagnoses: list[tuple[str, str, int | None]] = []  # Encounter, condition and rank.
        self._replaced: list[str] = []
        # By type, id and subject. An export in several parts may hold an earlier copy too.
        self._retracted: set[tuple[str, str, str]] = set()
        self._ids: dict[str, str] = {}  # By a bundle's fullUrl.

    def add(self, resource: dict[str, Any], place: str, split: str, url: str = "") -> None:
        try:
            kind, id = resource["resourceType"], str(resource.get("id") or self._id(url))
            if url:
                self._ids[url] = id
            if kind == "Bundle":
                for number, entry in enumerate(resource.get("entry", ()), 1):
                    inner = entry.get("resource", {"resourceType": None})
                    self.add(inner, f"{place}, entry {number}", split, entry.get("fullUrl", ""))
            elif kind == "DocumentReference":
                self._add_document(resource, id, place, split)
            elif kind == "Condition":
                self._add_condition(resource, id, place)
            elif kind == "Binary":
                self._binaries[id] = self._attachment(resource)
            elif kind == "Encounter":
                for use in resource.get("diagnosis", ()):
                    self._diagnoses.append((id, _reference(use["condition"]), use.get("rank")))
            else:
                self._left_out[OTHER_TYPES] += 1
        except _SHAPE_ERRORS:
            raise InputError(f"{place}: not a valid FHIR R4 resource. Export it as R4.") from None

    def records(self) -> Iterator[Record]:
        rows = self._code_rows()
        replaced = {self._id(reference) for reference in self._replaced}
        encounters = {self._id(document.encounter) for document in self._documents}
        for document in self._documents:
            key = ("DocumentReference", document.id, document.subject)
            if document.id in replaced or key in self._retracted:
                self._left_out[WITHDRAWN] += 1
            elif (text := self._text(document)) is not None:
                encounter = self._id(document.encounter)
                # Ids are unique only within a type of resource.
                clashes = document.id and not encounter and document.id in encounters
                yield Record(
                    document.place,
                    text,
                    id=f"DocumentReference/{document.id}" if clashes else document.id,
                    admission=encounter,
                    patient=self._id(document.subject),
                    time=document.time,
                    split=document.split,
                    more_rows=rows.pop(("Encounter", encounter), [])
                    + rows.pop(("DocumentReference", document.id), []),
                    extracted=True,
                    # A patient or encounter known only by an identifier cannot be referred to.
                    from_fhir=bool(document.id)
                    and "?" not in document.subject + document.encounter,
                )
        self._left_out[NO_NOTE] += sum(map(len, rows.values()))

    def _add_document(self, resource: dict[str, Any], id: str, place: str, split: str) -> None:
        if {resource.get("status"), resource.get("docStatus")} & {"entered-in-error", "superseded"}:
            self._left_out[WITHDRAWN] += 1
            self._retract(resource, id)
            return
        for relation in resource.get("relatesTo", ()):
            if relation.get("code") == "replaces":
                self._replaced.append(_reference(relation["target"]))
        contained = {f"#{inner.get('id')}": inner for inner in resource.get("contained", ())}
        given = [content["attachment"] for content in resource.get("content", ())]
        attachments = [self._attachment(contained.get(a.get("url"), a)) for a in given]
        context = resource.get("context", {})
        stays = map(_reference, context.get("encounter") or ())
        encounter = next((stay for stay in stays if "EpisodeOfCare/" not in stay), "")
        times = [resource.get("date"), *(a.get("creation") for a in given)]
        time = str(next(filter(None, times), context.get("period", {}).get("start", "")))
        subject = _reference(resource.get("subject", {}))
        self._documents.append(_Document(place, id, encounter, subject, time, split, attachments))

    def _add_condition(self, resource: dict[str, Any], id: str, place: str) -> None:
        statuses = {s.get("code") for s in resource.get("verificationStatus", {}).get("coding", ())}
        codings = resource.get("code", {}).get("coding", ())
        if statuses & _RETRACTED:
            self._retract(resource, id)
        if statuses & _NOT_ESTABLISHED:
            self._left_out[UNCONFIRMED] += 1
        elif codes := [code for coding in codings if (code := _code(coding))]:
            details = (d for found in resource.get("evidence", ()) for d in found.get("detail", ()))
            documents = [
                reference
                for reference in map(_reference, details)
                if "DocumentReference/" in reference or reference.startswith("urn:")
            ]
            encounter, subject = (_reference(resource.get(k, {})) for k in ("encounter", "subject"))
            self._conditions.append(_Condition(place, id, encounter, subject, documents, codes))
        else:
            self._left_out[NOT_ICD] += 1

    def _retract(self, resource: dict[str, Any], id: str) -> None:
        if id:
            subject = _reference(resource.get("subject", {}))
            self._retracted.add((resource["resourceType"], id, subject))

    def _attachment(self, given: dict[str, Any]) -> _Attachment:
        stored = self._spool.append(given["data"]) if given.get("data") else None
        return _Attachment(str(given.get("contentType", "")), stored, str(given.get("url", "")))

    def _code_rows(self) -> dict[tuple[str, str], list[Record]]:
        """Each condition's codes, under the type and id of the resource that it belongs to."""
        listed: dict[str, dict[str, int | None]] = defaultdict(dict)
        for encounter, reference, rank in self._diagnoses:
            listed[self._id(reference)][encounter] = rank if isinstance(rank, int) else None
        rows = defaultdict(list)
        for place, id, encounter, subject, documents, codes in self._conditions:
            if ("Condition", id, subject) in self._retracted:
                self._left_out[UNCONFIRMED] += 1
                continue
            ranks = ({self._id(encounter): None} if encounter else {}) | listed.get(id, {})
            owners = {("Encounter", key): rank for key, rank in ranks.items() if is_real(key)}
            owners = owners or {("DocumentReference", self._id(key)): None for key in documents}
            for owner, rank in (owners or {("", ""): None}).items():
                patient = self._id(subject)
                rows[owner].append(Record(place, "", patient=patient, codes=codes, code_rank=rank))
        return rows

    def _text(self, document: _Document) -> str | None:
        by_type = defaultdict(list)
        for attachment in document.attachments:
            content_type, stored, url = attachment
            if not stored and ("Binary/" in url or url in self._ids):
                content_type, stored, _ = self._binaries.get(self._id(url), attachment)
            header = Message()
            header["Content-Type"] = content_type
            if stored:
                by_type[header.get_content_type()].append((stored, header.get_content_charset()))
            else:
                self._left_out[NO_CONTENT] += 1
        self._left_out[NO_CONTENT] += not document.attachments
        best = next((kind for kind in _FORMS if kind in by_type), "")
        for kind in by_type.keys() - {best}:
            self._left_out[OTHER_FORMS if kind in _FORMS else OTHER_CONTENT] += len(by_type[kind])
        texts = []
        for found in by_type[best]:
            try:
                texts.append(self._decoded(*found, _FORMS[best], document.place))
            except Scan as scan:  # Not refused, since a user cannot easily take it out of a bundle.
                count_and_warn(self._left_out, SCANS, str(scan))
        return "\n\n".join(dict.fromkeys(texts)) if texts else None

    def _decoded(self, stored: tuple[int, int], charset: str | None, form: str, place: str) -> str:
        try:
            content = base64.b64decode("".join(self._spool.read(*stored).split()), validate=True)
            if form == "text":
                text = content.decode(charset or "utf-8").removeprefix("\ufeff")
                return readable(text, place, self._left_out)
            return document_text(content, form, place, charset or "utf-8", self._left_out)
        except (ValueError, LookupError):
            raise InputError(
                f"{place}: the attachment is not base64 data in the charset that its contentType "
                "names, or else in UTF-8. Export it again."
            ) from None

    def _id(self, reference: str) -> str:
        """The id in Patient/7, a URL that ends so, urn:uuid:7 or Patient?identifier=system|7."""
        if "?" in reference:
            return re.split(r"\||=|%7C", reference)[-1]
        return self._ids.get(reference) or re.split("[/:]", reference.split("/_history")[0])[-1]


def _reference(given: dict[str, Any]) -> str:
    value = given.get("identifier", {}).get("value")
    return str(given.get("reference") or (f"?identifier=|{value}" if value else ""))


def _code(coding: dict[str, Any]) -> Written | None:
    uri, code = coding.get("system", ""), str(coding.get("code", "")).strip()
    system = _SYSTEMS.get(uri.rstrip("/")) or (WHO if _NATIONAL.search(uri) else None)
    if not system or not code:
        return None
    return Written(code.rstrip("†+*!"), kind_of(system), revision_of(system), edition=system)
