"""Language codes, as `hreflang` and `lang` take them."""

import re

# ISO 639-1. The last three are older codes for Hebrew, Indonesian and Yiddish that search engines still read.
_LANGUAGES = """
    aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el en
    eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it iu ja jv
    ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt my na nb nd ne
    ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st
    su sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu iw in ji
"""
# ISO 3166-1 alpha-2, and the code that is in use for Kosovo.
_REGIONS = """
    ad ae af ag ai al am ao aq ar as at au aw ax az ba bb bd be bf bg bh bi bj bl bm bn bo bq br bs bt bv bw by bz ca
    cc cd cf cg ch ci ck cl cm cn co cr cu cv cw cx cy cz de dj dk dm do dz ec ee eg eh er es et fi fj fk fm fo fr ga
    gb gd ge gf gg gh gi gl gm gn gp gq gr gs gt gu gw gy hk hm hn hr ht hu id ie il im in io iq ir is it je jm jo jp
    ke kg kh ki km kn kp kr kw ky kz la lb lc li lk lr ls lt lu lv ly ma mc md me mf mg mh mk ml mm mn mo mp mq mr ms
    mt mu mv mw mx my mz na nc ne nf ng ni nl no np nr nu nz om pa pe pf pg ph pk pl pm pn pr ps pt pw py qa re ro rs
    ru rw sa sb sc sd se sg sh si sj sk sl sm sn so sr ss st sv sx sy sz tc td tf tg th tj tk tl tm tn to tr tt tv tw
    tz ua ug um us uy uz va vc ve vg vi vn vu wf ws ye yt za zm zw xk
"""
_KNOWN_LANGUAGES = frozenset(_LANGUAGES.split())
_KNOWN_REGIONS = frozenset(_REGIONS.split())

# A language of three letters, such as Filipino's `fil`, has no shorter code. Those are not listed here.
_TAG = re.compile(r"(?P<language>[a-z]{2,3})(?:-[a-z]{4})?(?:-(?P<region>[a-z]{2}|\d{3}))?(?:-[a-z\d]{1,8})*")
_MISTAKEN_LANGUAGES = {"jp": "ja", "cn": "zh", "dk": "da", "gr": "el", "ua": "uk", "cz": "cs", "eng": "en"}


def language_fault(tag: str) -> str | None:
    """Why this is no language tag, such as `en` or `en-GB`. None if it is one."""
    parts = _TAG.fullmatch(tag.lower())
    if not parts:
        return "write a hyphen, and not an underscore" if "_" in tag else "write a code, such as en or en-GB"

    language = parts["language"]
    region = parts["region"]
    if language in _MISTAKEN_LANGUAGES:
        return f"the code of that language is {_MISTAKEN_LANGUAGES[language]}"
    if len(language) == 2 and language not in _KNOWN_LANGUAGES:
        return f"{language} is no language's code"
    if region == "uk":
        return "the code of the United Kingdom is GB"
    if region and region.isalpha() and region not in _KNOWN_REGIONS:
        return f"{region.upper()} is no country's code"
    return None


def hreflang_fault(hreflang: str) -> str | None:
    """Why search engines would ignore this hreflang. None if it is a language tag, or `x-default`."""
    return None if hreflang.lower() == "x-default" else language_fault(hreflang)
