"""Columns of notes, names and contact details: never predictors, and their text is never shown."""

import re

import numpy as np
import pandas as pd

from heart_assets.reading.cells import holds_numbers, holds_text, level_keys, listing, plain_words
from heart_assets.reading.source import ColumnRole

FEWEST_SHOWN = 5  # a text in fewer rows than this may tell who the patient is

_NOTES = ColumnRole("free_text", "notes")
_NAMES = ColumnRole("identifier", "people's names")
_CONTACTS = ColumnRole("identifier", "addresses or contact details")

# Headings are matched in lower case and without accents.
_NOTES_HEADING = (
    r"\b(notes?|comments?|remarks?|memos?|narratives?|free ?text|text$|annotations?|freitext"
    r"|\w*(bemerkung|anmerkung|kommentar|notiz)\w*|commentaires?|remarques?|notas?|comentarios?"
    r"|observaciones|observacoes|observacao|anotacoes|comment[oi]|annotazioni|osservazioni"
    r"|opmerking(en)?|notities?|toelichting|uwagi|komentarz\w*|notatki|poznamk[ay]|megjegyzes\w*"
    r"|anteckning\w*|merknad\w*|bemærkning\w*|huomautu\w+|notlar|aciklama\w*|catatan"
    r"|keterangan|ghi chu|observatii|примечани\w+|комментари\w+|заметки|примітк\w+|σχολι\w+"
    r"|παρατηρησεισ|ملاحظات|הערות)\b|备注|備註|備考|コメント|メモ|비고|메모"
)
_NAME_WORD = (
    r"names?|namen?|nom|nombres?|nome|naam|namn|navn|nimi|nama|nev|nume|isim|adi|jmeno|imie|имя"
    r"|ονομα|الاسم|اسم|שם"
)
_PERSON_WORD = (
    r"first|last|given|family|middle|maiden|birth|full|nick|preferred|legal|[fl]|patients?|pat|pt"
    r"|subject|participant|person|client|child|baby|mother|father|parent|spouse|partner|guardian"
    r"|carer|caregiver|contact|kin|doctor|dr|physician|surgeon|nurse|gp|consultant|clinician|user"
    r"|patienten|famille|paciente|paziente|completo|complet|pasien|пациента"
)
_JOINING_WORD = r"of|the|s|next|and|de|du|del|della|do|da|des|van"
_NAMES_HEADING = (
    rf"^(({_PERSON_WORD}|{_JOINING_WORD}) ?)*({_NAME_WORD})( ({_PERSON_WORD}|{_JOINING_WORD}))*$"
    r"|\b((sur|fore|first ?|last ?|family ?|given ?|maiden ?)names?|initials|next of kin"
    r"|(vor|nach|familien|geburts|zu)name|prenoms?|apellidos?|cognome|sobrenome|apelido"
    r"|(voor|achter)naam|(for|efter|etter)(namn|navn)|(etu|suku)nimi|nazwisko|prijmeni|prenume"
    r"|soyadi?|(vezetek|kereszt)nev|ho (va )?ten|фамилия|фио|отчество|прізвище|επωνυμο"
    r"|ονοματεπωνυμο)\b|姓名|氏名|名前|患者名|성명|이름"
)
_PERSON_HEADING = (
    r"patient|subject|participant|client|(attending |referring )?(doctor|physician)|surgeon|nurse"
    r"|consultant|gp|clinician|(entered|seen|signed) by|arzt|medecin|medico|paciente|paziente"
    r"|hasta|operateur|chirurgi?e?n?|cirujano|пациент|врач"
    r"|attending|operator|investigator|interviewer|examiner|resident|midwife|dr"
    r"|(cardi|radi|onc|neur|anaesthesi|anesthesi|path)ologist|ana?esthetist|sonographer"
)
_NO_HEADING = r"(unnamed|col(umn|onne|umna)?|spalte)?"
_VAGUE_HEADING = (
    r"((any|additional|further|other|extra|more) )?(other|misc\w*|extra|info\w*|details?|obs"
    r"|observations?|sonstiges|verlauf|divers|autres?|otros?|outros?|altro|overig|прочее|其他)"
)
_CONTACTS_HEADING = (
    r"\b(address|addr|street|post ?code|postal|zip ?(code)?|e ?mail|mail|(tele|cell)?phone|tel|fax"
    r"|mobile (no|number)|contact (no|number|details)|adresse?|anschrift|strasse|plz|postleitzahl"
    r"|telefon\w*|handy\w*|courriel|direccion|domicilio|correo|celular|endereco|morada|indirizzo"
    r"|cellulare|adres|telefoon\w*|osoite|puhelin\w*|alamat|адрес|телефон|διευθυνση|τηλεφωνο)\b"
    r"|^mobile$|地址|住址|住所|电话|電話|邮箱|주소|전화"
)

_EMAIL = r"[^\s@]+@[^\s@]+\.\w\w"
_PHONE = r"^(?!-?\d*\.\d*$)\+?(?:[ ()./-]{0,2}\d){9,15}$|^\d{3}-\d{4}$"
_STREET = (
    r"(?i)\d\w?,? .*\b(?:street|st|road|rd|avenue|ave|lane|drive|close|way|court|blvd|rue)\b"
    r"|(?:stra(?:ß|ss)e|str\.|weg|gasse|platz|straat|laan|gatan|vej) ?\d"
    r"|^(?:calle|avenida|rua|via|viale|ul\.|ул\.) \D+\d"
)
_TITLED = r"\b(?:Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau|Mme|Sr|Sra)\.? [A-ZÀ-Þ]|[a-z],? (?:MD|RN|FRCP)$"
_COMMON_NAME = (
    r"(?i)\b(?:john|james|robert|michael|david|william|peter|paul|thomas|george|hans|jean|pierre"
    r"|jos[eé]|juan|carlos|luis|ivan|ahmed|ali|m[ou]hamm[ae]d|mary|mari[ae]|ann[ae]?|jane|sarah?"
    r"|susan|linda|emma|elizabeth|laura|fatima|olga|smith|jones|johnson|williams|taylor|davies"
    r"|miller|wilson|m[uü]e?ller|schmidt|schneider|fischer|martin|dubois|garc[ií]a|rodr[ií]guez"
    r"|l[oó]pez|silva|santos|rossi|nowak|wang|zhang|chen|kim|nguyen|patel|singh|kumar|khan)\b"
)
_NARRATIVE = (
    r"(?i)\b(?:pt|patient|he|she|his|her|wife|husband|son|daughter|rang|called|phoned|says|said"
    r"|seen|spoke|will|please|see|review(?:ed)?|discussed|advised|awaiting|follow.?up|did not"
    r"|patientin|paciente|paziente)\b"
)
_CLERICAL = (
    r"(?i)\b(?:lost to|moved (?:away|abroad|to)|no show|dna|to be|tbc|chased?|re-?check|check with"
    r"|call back|no answer|wrong (?:number|address)|letter|notes|chart|consent(?:ed)?|withdr[ae]wn?"
    r"|ha?emoly[sz]ed|query|pending|rebook(?:ed)?)\b"
)


def personal_role(column: pd.Series, counts: pd.Series) -> ColumnRole | None:
    """The role of a column that holds notes, names or contact details. `counts` are its values'."""
    if not len(counts) or column.dtype.kind == "M":
        return None
    heading = plain_words(re.sub(r"\d+", " ", str(column.name)))
    contacts = re.search(_CONTACTS_HEADING, heading)
    if holds_numbers(column):
        values = counts.index.to_numpy()
        # A measurement of nine digits would be rounded.
        long = values.min() >= 1e8 and np.mean(values % 100 == 0) < 0.5
        if (values % 1 == 0).all() and contacts and values.max() >= 1000:
            return _CONTACTS
        return ColumnRole("identifier", "long numbers") if long and not (values % 1).any() else None
    if not holds_text(column) or _are_answers(counts):
        return None
    if re.search(_NAMES_HEADING, heading):
        return _NAMES
    capitalised = all(map(_could_be_name, counts.index[:100]))
    if re.fullmatch(_PERSON_HEADING, heading) and len(counts) > 2 and capitalised:
        return _NAMES
    if re.search(_NOTES_HEADING, heading):
        return _NOTES
    if contacts and not re.search(r"\b(type|kind|use|status|drugs?|interview|follow)\b", heading):
        return _CONTACTS
    if _are_stock_phrases(heading, counts, len(column)):
        return _NOTES
    return _by_content(counts.iloc[:2000], len(column))


def is_sentence(text: str) -> bool:
    """Whether one cell is long enough to be a note, which no message repeats."""
    return len(re.findall(r"[^\W\d_]{2,}", text)) >= 3 or len(text) > 30 or "@" in text


def quoted(cell: float | str) -> str:
    """A cell for a message, unless it is a note."""
    return "a note" if isinstance(cell, str) and is_sentence(cell) else listing([cell])


def stray_notes(column: pd.Series) -> np.ndarray:
    """Which cells are notes typed into a column of short levels."""
    counts = column.value_counts()
    sentences = np.array([is_sentence(text) for text in counts.index], dtype=bool)
    rare = counts.to_numpy() < 3
    if (sentences & ~rare).any():
        # Among long levels, only what a note says tells it from a rare level.
        telling = f"{_NARRATIVE}|(?-i:{_TITLED})|{_EMAIL}"
        sentences &= [re.search(telling, text) is not None for text in counts.index]
    notes = counts.index[sentences & rare & (counts.to_numpy() < 0.05 * counts.sum())]
    return column.isin(notes).to_numpy()


def _are_answers(counts: pd.Series) -> bool:
    """Such as the answers to "has a phone?"."""
    answers = {"yes", "no", "unknown"}
    return len(counts) <= 8 and set(level_keys(counts.index).values()) <= answers


def _are_stock_phrases(heading: str, counts: pd.Series, rows: int) -> bool:
    """Notes that repeat, as a category's levels do."""
    texts = counts.index[:100]
    if np.mean([" " in text for text in texts]) < 1 / 3:
        return False
    if re.fullmatch(_VAGUE_HEADING, heading):
        return True
    # A category is asked of every patient, and notes are made of some.
    signs = (_CLERICAL, _NARRATIVE, _TITLED)
    clerical = np.mean([any(re.search(sign, text) for sign in signs) for text in texts])
    return counts.sum() < 0.7 * rows and bool(clerical >= 0.4 or re.fullmatch(_NO_HEADING, heading))


def _by_content(counts: pd.Series, rows: int) -> ColumnRole | None:
    texts, cells = [str(text)[:300] for text in counts.index], counts.to_numpy()

    def share(pattern: str) -> float:
        return float(np.mean([re.search(pattern, text) is not None for text in texts]))

    if max(share(_EMAIL), share(_PHONE), share(_STREET)) >= 0.5:
        return _CONTACTS
    sentences = np.array([is_sentence(text) for text in texts])
    if sentences.mean() >= 0.5 and share(_NARRATIVE) >= 0.5:
        return _NOTES
    if share(_TITLED) >= 0.3 or (len(texts) >= 5 and share(_COMMON_NAME) >= 0.3):
        return _NOTES if sentences.mean() > 0.5 else _NAMES
    # Categories repeat. Notes are few and all different, or are stock phrases and one-offs.
    single = cells == 1
    if 2 * single.sum() > cells.sum() and 2 * cells.sum() < rows and share(r"^[^<>≤≥\d]") > 0.5:
        return _NOTES
    if (single & sentences).sum() >= max(3, len(texts) / 3):
        return _NOTES
    # A patient's visits repeat a name a few times; a category has some common levels.
    few_each = len(texts) >= 15 and cells[cells <= 12].sum() >= 0.8 * cells.sum()
    worded = np.mean([_could_be_name(text) for text in texts]) >= 0.9
    return ColumnRole("identifier", "words that few rows share") if few_each and worded else None


def _could_be_name(text: str) -> bool:
    return not text[0].islower() and re.fullmatch(r"([^\W\d_]|[ .,'’-]){2,40}", text) is not None
