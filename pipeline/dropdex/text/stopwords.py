"""Question words and function words, which are removed from queries.

IDF cannot find them: "how" and "which" are rare in documents, and every word is rare in a tiny index.
"""

import re

from dropdex.text.terms import normal

_LISTS = {
    "en": """a about an and any are as at be been being by can could did do does for from had has have how i
        if in into is it its many me much my of on or our please s should t tell than that the their there
        these they this those to was we were what when where which who whom whose why will with would you
        your""",
    "de": """als am an auf aus bei das dem den der des die ein eine einem einen einer eines es für gibt
        haben hat hatte ich im in ist kann man mit nach oder sich sind um und viel viele vom von wann war
        waren warum was welche welchem welchen welcher welches wem wen wer werden wie wird wo wodurch wofür
        womit wurde wurden zu zum zur""",
    "fr": """à au aux avec combien comment d dans de des du elle en est et été était il je l la le les où
        par pour pourquoi qu quand que quel quelle quelles quels qui quoi se sont sur t un une""",
    "es": """a al como cómo con cuál cuáles cuándo cuánta cuántas cuánto cuántos de del dónde el en era es
        fue la las lo los o para por que qué quién quiénes se son su un una y""",
    "pt": """a ao as com como da das de do dos e é em foi na no o onde os para por quais qual quando quantas
        quanto quantos que quem são se um uma""",
    "it": """a al che chi come con cosa da dei del della di dove e è gli i il in l la le lo per perché qual
        quale quali quando quante quanti quanto si sono un una""",
    "nl": """aan de een en het hoe hoeveel ik in is met op te van voor waar waarom wanneer wat welk welke
        wie zijn""",
    "ro": "a al au care când cât câte câți ce cine cu cum de din este fost în la o pe pentru se și un unde",
    "pl": "co czy dlaczego do gdzie i ile jak jaka jaki jakie jest kiedy kto która które który na o się w z",
    "tr": """bir bu da de hangi hangisidir için ile kaç kadar kim kimdi kimdir kimin mi mu mü nasıl ne neden
        nedir nelerdir nerede neydi neye neyi ve""",
    "vi": "ai bao bị các cái cho có của đã đâu được gì khi là một nào nhiêu những ở sao trong và vào với",
    "id": "adalah apa apakah bagaimana berapa dan dari dengan di itu kapan ke mana mengapa siapa untuk yang",
    "ru": """в был была были было где для зачем и из к как какая какие каким каких каков какова каково
        какого какое какой каком какую кем когда кого кто куда ли на о от по почему с сколько у чего чем что
        это""",
    "el": """από για γιατί είναι ένα η ήταν και με μια να ο οι ποια ποιες ποιο ποιοι ποιον ποιος ποιου πόσα
        πόσες πόσο πόσοι πότε που πού πώς σε στη στην στο τα τη την της τι το τον του των""",
    "ar": "أن أي أين إلى التي الذي على عن في كان كانت كم كيف لماذا ما ماذا متى من هل هو هي",
    "he": "איזה איזו איך איפה את האם הוא היא כמה למה מה מי מתי על של",
    "hi": """और कब कहाँ कहां का कितना कितनी कितने किस किसके किसने किसे की के कैसे को कौन क्या क्यों गया था
        थी थे ने पर में सा सी से है हैं""",
    "ko": "누가 누구 몇 무슨 무엇 무엇인가 무엇인가요 무엇입니까 어느 어디 어떤 어떻게 언제 얼마나 왜",
}
STOPWORDS = {language: frozenset(normal(words).split()) for language, words in _LISTS.items()}

REQUEST_WORDS = """accurate answer applicable cite comprehensive concise describe detail determine documentation
    explain find guidance identify including information knowledge locate provide regarding relevant retrieve
    search source specific summarise summarize"""
"""They more often ask for an answer than say what it is about, so they count less."""

UNSPACED_QUESTION_WORDS = re.compile(
    "[为為]?什[么麼]|多少|哪[一个個些里裡种種]*|[谁誰吗嗎呢]|如何|怎[么麼样樣]+|何[时時]"
    "|何?(?:です|ます|でした|ました)か|どのよう[にな]|どのくらい|どこ|なぜ"
    "|อะไร|ใคร|ที่ไหน|เมื่อไห?ร่?|เมื่อใด|อย่างไร|ทำไม|เท่าไห?ร่?|เท่าใด|กี่|หรือไม่"
)
"""Question words in scripts that have no spaces between words."""
