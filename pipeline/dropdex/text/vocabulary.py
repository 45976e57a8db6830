"""The words that documents use for months, totals, units, captions and the like, by language.

A document's language is not known, so all languages count at once.
Patterns are compiled at their first use, to keep the import cheap.
"""

import re
from functools import cache
from typing import NamedTuple


class Words(NamedTuple):
    """Each field but `months` is a pattern, which is matched without regard to case."""

    months: str = ""  # In order. A slash adds a spelling that is not the start of the name.
    totals: str = ""
    wholes: str = ""  # They begin the label of a total, and of many other rows.
    nations: str = ""  # Their statistics list them beside their own parts.
    abroad: str = ""  # A list of countries has some of these.
    averages: str = ""
    carried: str = ""  # They end the label of a sum that is taken over from another page.
    shares: str = ""  # They begin the label of a row that is counted in the row above.
    footers: str = ""  # They begin the line with which a program ends an export.
    amounts: str = ""  # Sums of money.
    quantities: str = ""
    currency_columns: str = ""  # The name of a column that has the unit of the amounts beside it.
    unit_columns: str = ""
    scales: str = ""
    units: str = ""  # What a figure counts or measures, apart from currencies.
    tables: str = ""  # They begin the caption of a table.
    continued: str = ""  # In the caption of its later parts.
    pictures: str = ""
    notes: str = ""  # They begin a note below a table.
    parts: str = ""  # These three stand before the number of a division of a text, from the largest down.
    articles: str = ""
    sections: str = ""
    placeholders: str = ""
    default_titles: str = ""  # What programs and templates write when the author gave no title.
    column_names: str = ""  # They often end a column's name, and are seldom a value.
    # In a file's name or title.
    drafts: str = ""
    old: str = ""
    standing: str = ""  # Documents that hold until they are replaced.
    records: str = ""  # Documents that stay true of their period.


LANGUAGES = {
    "en": Words(
        months="january february march april may june july august september october november december",
        totals="(?:grand |sub[- ]?)?totals?",
        wholes="all|overall|world(?:wide)?|combined|consolidated|ytd|full year|both sexes",
        nations=r"united (?:states(?: of america)?|kingdom)|u\.?s\.?a?|u\.?k\.?|great britain|scotland"
        "|england(?: (?:and|&) wales)?|australia|new zealand|canada|india|national|nation|statewide",
        abroad="france|germany|italy|spain|china|japan|brazil|mexico",
        averages="average|avg|mean|median",
        carried="(?:carried|brought) (?:forward|over)|[bc]/fw?d?",
        shares="of which|thereof|o/w",
        footers="end of (?:report|file|data)|(?:report )?(?:generated|printed|exported|downloaded) (?:on|by|at|from)",
        amounts="amount|price|total|costs?|value|revenues?|sales|income|expenses?|expenditure|spend|assets|liabilities"
        "|equity|balance|debit|credit|net|gross|pay(?:ments?)?|paid|salary|fees?|tax|profit|budget",
        quantities="quantity|qty|weight|volume|^values?$",
        currency_columns="currency(?:[ _]?code)?|ccy|curr?",
        unit_columns="units?(?: of measure)?|uom",
        scales="thousands?|[bm]illions?|lakhs?|crores?",
        units=r"nos?\.?|numbers?|count|per ?cent(?:ages?)?|rates?|ratio|index|dollars|pounds|euros|tonnes|tons|hectares"
        "|shares|ha|acres|kg|km|litres|hours|days|years|[kmgt]wh",
        tables=r"table|tab\.|exhibit|schedule",
        continued="continued|cont['’]?d?",
        pictures=r"figure|fig\.?|chart|graph|image|photo|diagram",
        notes="sources?|notes?",
        parts="part|chapter|annexe?|appendix|schedule|exhibit|attachment",
        articles=r"item|article|art\.",
        sections="section|clause|note|§",
        placeholders=r"n[/.]?a\.?|n[/.]m\.?|nan|nil|null|none|tb[acd]|unknown",
        default_titles="untitled|title|unknown|none|document|presentation|(?:work)?book|(?:spread)?sheet|slide"
        "|(?:untitled|new) page",
        column_names="name|surname|id|code|title|role|position|department|team|owner|contact|e-?mail|phone|address"
        "|city|country|region|location|site|office|room|floor|building|status|type|category|description|notes?"
        "|comments?|item|product|supplier|vendor|customer|company|project|task|term|definition|question|answer"
        "|language|day|date|year|month|time|employee|manager|author|town|state|group|subject|label|key|action"
        "|topic|course|class|level|priority|brand|model|colou?r|size|unit|source|result|user|client|details?"
        "|price|costs?|amount|qty|quantity|count|number|value|total|rate|fee|salary|pay|age|score|sales|revenue",
        drafts="drafts?",
        old="old|archive[ds]?|super[sc]eded|obsolete|deprecated|outdated|previous|retired|backups?",
        standing="polic(?:y|ies)|handbook|manual|guide(?:lines?)?|procedures?|process|sop|rules|terms|conditions"
        "|conduct|benefits|perks|prices|pricing|price ?list|rate card|faq|instructions|runbook|playbook|org chart",
        records="(?:report|invoice|receipt|statement|minute|agenda|budget|sale|result|forecast|order|bill|return"
        "|note|review|survey|letter|payroll|payslip|audit|account|summary|update|timesheet|expense|claim|contract"
        "|agreement|meeting|plan|goal|okr|memo|announcement|release|filing|certificate|quote|feedback|election)s?",
    ),
    "de": Words(
        months="januar/jänner februar märz/mrz april mai juni juli august september oktober november dezember",
        totals="(?:zwischen|gesamt)?summe|(?:ins)?gesamt",
        averages="durchschnitt|mittelwert",
        carried="übertrag",
        shares="davon|darunter",
        amounts="betrag|preis|umsatz|kosten",
        quantities="menge",
        currency_columns="währung",
        unit_columns="einheit",
        scales=r"tausend|millionen|milliarden|(?:tsd|mio|mrd)\.?",
        tables="tabelle",
        continued="fortsetzung",
        pictures=r"abbildung|abb\.?|diagramm",
        notes="quellen?|hinweis",
        parts="teil|kapitel|anhang|anlage",
        articles="artikel",
        sections="abschnitt",
        placeholders=r"k\. ?a\.",
        default_titles="unbenannt|dokument|präsentation|mappe|folie",
        column_names="vorname|rolle|abteilung|stadt|land|ort|standort|raum|beschreibung|datum|preis|betrag|menge",
        drafts="entwurf|entwürfe",
        old="alt|archiv|veraltet",
        standing=r"\w*(?:richtlinien?|handbuch|anleitung|preisliste)|agb",
        records="rechnung(?:en)?|berichte?|protokolle?|abschluss|vertrag|auszug",
    ),
    "fr": Words(
        months="janvier février/fevrier mars avril mai juin juillet août/aout septembre octobre novembre décembre",
        totals="(?:sous-)?total|totaux",
        wholes="ensemble",
        averages="moyenne",
        amounts="montant|prix",
        currency_columns="devise",
        scales="milliers|milliards?",
        tables="tableau",
        pictures="graphique",
        parts="partie|chapitre",
        placeholders=r"n[/.]d\.?|néant",
        default_titles="sans titre|présentation|classeur|diapositive",
        column_names="nom|prénom|rôle|ville|pays|adresse|prix|montant",
        drafts="brouillons?",
        old="ancien(?:ne)?s?",
        standing="politique|manuel|règlement|tarifs",
        records="(?:facture|rapport|rendu|bilan|contrat)s?",
    ),
    "es": Words(
        months="enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        totals="totales",
        averages="promedio",
        amounts="importe|precio",
        currency_columns="moneda",
        scales="miles|millones",
        tables="tabla|cuadro",
        pictures="figura|gráfico",
        notes="fuente|nota",
        parts="capítulo|anexo",
        articles="artículo|artigo|cláusula",
        default_titles="sin título|documento|presentaci[oó]n|diapositiva",
        column_names="nombre|cargo|ciudad|país|dirección|descripción|fecha|precio|importe",
        drafts="borrador(?:es)?",
        old="antigu[oa]s?",
        standing="política|guía|reglamento",
        records="(?:factura|informe|acta|contrato)s?",
    ),
    "pt": Words(
        months="janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        totals="totais",
        scales="milhares|[bm]ilhões",
        tables="tabela|quadro",
        notes="fonte",
        default_titles="sem título|apresentação",
        column_names="nome|cidade|endereço|descrição",
    ),
    "it": Words(
        months="gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        totals="(?:sub)?totale",
        scales="migliaia|milioni|miliardi",
        tables="tabella",
        default_titles="senza titolo|presentazione",
        column_names="cognome|ruolo|città|paese|indirizzo|descrizione",
    ),
    "nl": Words(
        months="januari februari maart/mrt april mei juni juli augustus september oktober november december",
        totals="(?:sub|eind)?totaal",
        scales="duizend(?:en)?|miljoen(?:en)?|miljard(?:en)?",
        tables="tabel",
        pictures="figuur|afbeelding",
        notes="bron",
        placeholders=r"n\.v\.t\.",
        default_titles="naamloos|presentatie",
        column_names="naam|voornaam|afdeling|plaats|adres|omschrijving",
    ),
    "sv": Words(totals="summa|totalt|i alt", tables="tabell"),
    "pl": Words(totals="razem|suma|ogółem"),
    "ru": Words(
        totals="итого|всего", tables="таблица", pictures=r"рисунок|рис\.?", default_titles="презентация"
    ),
    "zh": Words(totals="[合小总]计", tables="表", pictures="图", default_titles="演示文稿"),
    "ja": Words(totals="[合小]計", pictures="図", default_titles="プレゼンテーション"),
}


def words(field: str) -> str:
    """A pattern for that field of `Words` in any language."""
    return f"(?:{'|'.join(filter(None, (getattr(each, field) for each in LANGUAGES.values())))})"


FIRM_ENDINGS = (
    "inc|ltd|limited|ll[cp]|plc|corp|corporation|co|company|gmbh|ag|kg|sa|sarl|bv|group|holdings|industries"
    "|enterprises|partners|logistics|technologies|solutions|systems|labs|consulting|traders|trading|bank"
)
# They are written with capitals, and name no firm, person or product.
COMMON_CAPITALS = (
    "(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mrs?|ms|dr|i+|ok|asap|am|pm|fy|ytd|yoy|(?:hr|it|ai|id|pto|ooo"
    "|wfh|c[efiot]o|vp|faq|pdf|csv|url|api|vpn|vat|kpi|okr|roi|nda|msa|sla|sop|sow|po|eta)s?|wi-?fi"
)
# Those of ISO 4217 that are money, and BTC, CNH, NIS and RMB.
_CURRENCY_CODES = (
    "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTC BTN BWP BYN BZD "
    "CAD CDF CHF CLF CLP CNH CNY COP CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS "
    "GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD "
    "KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NIS "
    "NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL "
    "SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VED VES VND VUV WST "
    "XAF XCD XCG XDR XOF XPF YER ZAR ZMW ZWG ZWL"
)
CURRENCY_SIGN = "[A-Z]{0,2}[$¢£¥֏৳฿₠-₿＄￡￥]"
# The rand's R needs more than a digit after it, unlike the R of "R2".
CURRENCY = (
    rf"(?:{CURRENCY_SIGN}|(?=[A-Z]{{3}})(?:{_CURRENCY_CODES.replace(' ', '|')})"
    r"|(?:kr|Rs|Rp|руб)\.?|S?Fr\.|zł|Kč|Ft|lei|RM(?= )|R(?= |\d+[., ]\d\d)|[円元원])"
)
TOTAL = re.compile(rf"{words('totals')}(?:\b|(?<=[计計]))", re.I)
_IN = r"\b(?:in|en|em) "
_MONEY = rf"(?-i:{CURRENCY}|`)"  # Older Indian fonts draw the rupee sign for a backtick.
_SCALE = rf"(?:{words('scales')}|['’]?000s?|per ?cent)(?!\w)"
_UNIT = rf"{_IN}(?:\S+ ){{0,2}}{_SCALE}|{_IN}(?:T?{_MONEY}|%)(?!\w)|(?<!\w){_MONEY} ?{_SCALE}|['’]000\b"
_UNIT_IN_BRACKETS = rf"(?i)\(((?:[^()]{{0,40}}?(?:{_UNIT})|{_SCALE}|units?:)[^()]{{0,90}})\)"
# A sentence may say "in millions" too, but has more words before or after it.
_UNIT_LINE = (
    rf"(?i)(?:(?:[^\s()]+ ){{0,3}}(?:{_UNIT})|{_SCALE} of (?:dollars|euros|pounds))"
    r"(?: [^\s()]+){0,3}(?:(?:[.,;:]| [-–(]| (?:of|except|unless)\b).{0,120})?|units?:.+"
)
_UNIT_NAME = (
    rf"(?i)[(\[]?(?:{_IN})?(?:(?:{_MONEY}(?: ?(?:[km]|[bm]n))?|{_SCALE}|%|{words('units')})(?: of)? ?){{1,3}}"
    r"(?:(?:/|per ).{1,30})?[)\]]?"
)
_NOTE = rf"(?i)(?:{words('notes')}(?: ?\d+)?\s*:|[*†‡©]|\(\d+ rows?|{words('footers')}\b)"
# "Table 2 shows" begins a sentence.
_CAPTION = rf"(?![a-z])(?i:{words('tables')})\s?[A-Z]{{0,3}}[-–.]?[\dIVX]+[a-z]?\b(?![\d.-]*(?:,|(?<!\.) [a-zà-ÿа-я]))"
_FILLER = "(?:powerpoint|word|excel|standard|untitled|new|blank|no|d[eio])"
_DEFAULT_TITLE = (
    rf"(?i)\(?(?:{_FILLER}[ -]*){{0,3}}{words('default_titles')}(?:[ -]+{_FILLER}){{0,3}}[ _-]*\d{{0,3}}\)?"
    r"|microsoft (?:office )?(?:\w+ - |(?:word|excel|powerpoint) ?-).*"
)
_POWERS = {9: "b|mrd|mill?[ij]ard", 7: "crore", 5: "lakh", 3: r"k|t|millier|miles|milhar|migl|duiz|\W?000"}
_SIGNS = {
    "USD": "$",
    "US$": "$",
    "dollar": "$",
    "EUR": "€",
    "euro": "€",
    "GBP": "£",
    "pound": "£",
    "INR": "₹",
}
_MIN_MONTH = 3  # In letters, as in "Jan".


def month_number(name: str) -> int:
    """From 1 to 12, for a month's name or its start. Otherwise 0, as for "jui", which starts two months."""
    return _months().get(name.lower(), 0)


@cache
def _months() -> dict[str, int]:
    found: dict[str, int] = {}
    for language in LANGUAGES.values():
        for number, names in enumerate(language.months.split(), 1):
            for start in (
                name[:end] for name in names.split("/") for end in range(_MIN_MONTH, len(name) + 1)
            ):
                found[start] = number if found.get(start, number) == number else 0
    return found


def split_unit(text: str) -> tuple[str, str]:
    """The rest of a line, and the unit that it states, without brackets: "Costs" and "in millions"."""
    if found := re.search(_UNIT_IN_BRACKETS, text):
        return f"{text[: found.start()].rstrip()}{text[found.end() :]}".strip(), found[1].strip()
    return ("", text) if re.fullmatch(_UNIT_LINE, text) and not is_caption(text) else (text, "")


def power(scale: str) -> int:
    """Of ten, for a word or a letter that is known to be a scale."""
    return next((power for power, start in _POWERS.items() if re.match(start, scale, re.I)), 6)


def currency_and_power(text: str) -> tuple[str, int]:
    """Those that a unit states, or "" and 0: "€" and 3 for "in thousands of euros"."""
    money = re.search(
        rf"(?<![A-Za-z])(?:{CURRENCY}(?![A-Za-z]{{2}})|(?i:dollar|euro|pound(?=s? sterling)))", text
    )
    scale = re.search(
        rf"(?i)\b(?:(?!(?<!en )miles){words('scales')})|000|(?<=[$£€¥₹]) ?(?:[km]|[bm]n)\b", text
    )
    name = money[0] if money else ""
    return _SIGNS.get(name) or _SIGNS.get(name.lower(), name), power(scale[0].strip()) if scale else 0


def unit_in_name(name: str) -> str:
    """The unit in a column's name, such as "Cost (£m)" or "Weight [kg]"."""
    found = re.search(r"[(\[]([^()\[\]]{1,30})[)\]]$", name)
    is_known = found and (
        any(currency_and_power(found[1])) or re.fullmatch("%|[kmc]?[gml]|[kM]Wh?", found[1])
    )
    return found[1] if found and is_known else split_unit(name)[1]


def is_unit(text: str) -> bool:
    """Whether the line states a unit and nothing else."""
    return bool(text) and not split_unit(text)[0]


def is_unit_name(text: str) -> bool:
    """Whether the text is only a unit, such as "no.", "£m", "%" or "thousand tonnes"."""
    return re.fullmatch(_UNIT_NAME, text) is not None


def is_note(text: str) -> bool:
    """Whether the text begins as a note below a table does."""
    return re.match(_NOTE, text) is not None


def is_caption(text: str) -> bool:
    """Whether the text begins as the numbered caption of a table does."""
    return re.match(_CAPTION, text) is not None


def is_default_title(title: str) -> bool:
    return re.fullmatch(_DEFAULT_TITLE, title) is not None
