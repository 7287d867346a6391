"""Instructions that are worded without "do not": leave this alone, change only that, use X and not Y."""

import re

from rto_mcp.analysis.facts.instructions.model import Bans
from rto_mcp.analysis.facts.instructions.prohibitions import CLAUSE, CONDITION, git_bans
from rto_mcp.analysis.facts.instructions.targets import INSTALLS, PROGRAMS, RIVALS, ban_on_using, is_path, paths_in
from rto_mcp.analysis.facts.pattern import Lazy

FOREIGN_CUES = ("不要", "请勿", "别", "ないで", "지 마", "não ", " pas", "nicht", "не ")

_KEPT = r"(?:(?:for|to) me|alone|untouched|unchanged|unmodified|intact|(?:exactly )?as(?:[- ]is| it is| they are))"
_KEPT_CUES = (" me", "alone", "untouched", "unchanged", "unmodified", "intact", " as")
_LEAVE = Lazy(
    rf"{CLAUSE}(?:(?:leave|leaving|keep|keeping) (.{{1,120}}?) {_KEPT}"
    r"|(?:(?:stay|keep) (?:out of|away from)|(?:keep your )?hands off) (.+))",
    *(*_KEPT_CUES, "out of", "away from", "hands off"),
)
_PROTECTED = Lazy(
    r"(?:^|[,;:] |\bbut )([^,;:]{1,120}?) (?:(?:is|are) (?:generated and )?(?:strictly )?"
    r"(?:off[- ]limits|read[- ]only|frozen|not to be \w+ed)"
    r"|(?:must|should|may) ?(?:not|never|n't) (?:change\b|be (?:touch|modifi|edit|chang|alter)ed)"
    rf"|(?:must|should|has to) (?:stay|remain) {_KEPT})",
    *("limits", "read-only", "read only", "frozen", " be ", "t change", "stay", "remain"),
)
_NOTHING_IN = Lazy(
    r"^nothing (?:in|under|inside) (.{1,120}?) (?:may|should|must|can|is to) (?:be \w+ed|change)\b", "nothing"
)
_UNCOMMITTED = Lazy(rf"{CLAUSE}(?:leave|keep) [\w ]{{1,40}} uncommitted", "uncommitted")
_NOUN_BAN = Lazy(
    rf"{CLAUSE}no (?:(?P<edit>(?:code |file )?(?:changes|edits|modifications))(?: (?:to|in|under) (?P<paths>.+))?"
    r"|(?:git )?(?P<git>commit(?:s|ting)|(?:force[- ])?push(?:es|ing))"
    r"|(?P<install>new (?:dependencies|packages|libraries))"
    r"|sudo)(?: please| allowed| at all)?(?=$|[,;)]| or | and )",
    *("no c", "no git", "no f", "no e", "no mod", "no push", "no new", "no sudo"),
)
_READ_ONLY = Lazy(
    rf"{CLAUSE}(?:change|edit|modify|touch) nothing\b(?! else| outside)"
    rf"|{CLAUSE}make no (?:code )?(?:changes|edits)(?:$|[,;])"
    rf"|{CLAUSE}(?:this (?:\w+ )?is (?:a |strictly )?|stay |you are (?:in |a )?)read[- ]only\b"
    r"|^read[- ]only(?: \w+)?(?:$|[,;:])",
    *("nothing", "make no", "read-only", "read only"),
)
_ONLY = Lazy(
    rf"{CLAUSE}(?:you (?:may|can|must|should) )?"
    r"(?:only (?:edit|change|modify|touch|make changes)|(?:edit|change|modify|touch) only"
    r"|(?:limit|restrict|confine|keep) (?:your |all |the )?(?:changes|edits) (?:to|within|inside)) (.+)",
    *("only", "changes", "edits"),
)
_NAME = r"`[^`]{1,60}`|[\w.-]{1,40}(?: (?:install|add|run|test)\b)?"
_PREFERENCE = Lazy(
    rf"(?:(?P<order>{CLAUSE}(?:always |we |you must )?(?:use|prefer))|\b(?:uses?|using|with|run))"
    rf" (?:only )?(?:the )?(?P<wanted>{_NAME})[^,;.(]{{0,50}}?"
    r"(?:[,;]? (?:and |but |— |- )?\(?(?:not|never)| instead of| rather than) (?:with )?"
    rf"(?P<others>(?:{_NAME})(?:(?:,| or|/) ?(?:{_NAME})){{0,3}})",
    *(" not ", "(not ", "never", "instead of", "rather than"),
)
_EXCLUSIVE = Lazy(
    rf"{CLAUSE}(?:(?:always|only) use|use only) `?(\w+)|\buse `?(\w+)`? (?:only|exclusively)",
    *("always use", "only", "exclusively"),
)
_FOREIGN = Lazy(
    r"(?:不要|请勿|别)(?:修改|改动|改|动|碰|编辑)|(?:変更し|編集し|触ら)ないで|(?:수정하|변경하|건드리)지 마"
    r"|\bno (?:toques|modifiques)|\bnão (?:mexa|altere|modifique|toque)|\bne (?:touche|modifie)z? pas"
    r"|\bnicht (?:ändern|anfassen|verändern)|\bändere \S{1,80} nicht|\bне (?:трогай|меняй|изменяй)",
    *(*FOREIGN_CUES, "no toques", "no modifiques"),
)


def protections(sentence: str) -> Bans:
    bans = [*_noun_bans(sentence), *_path_bans(sentence), *_foreign_bans(sentence)]
    if bans and not CONDITION.search(sentence):
        yield from bans


def preferences(sentence: str) -> Bans:
    """ "Use X, not Y" bans Y. "Always use X" bans the package managers that X stands in for."""
    if match := _PREFERENCE.search(sentence):
        wanted = match["wanted"].strip("`")
        has_program = not PROGRAMS.isdisjoint(re.findall(r"\w+", sentence[match.start() : match.start("others")]))
        for other in re.split(r", ?| or |/", match["others"]):
            name = other.strip("` .")
            is_code = match["order"] and ("`" in other or match.end() == len(sentence)) and name[:1].isalpha()
            is_rival = name.partition(" ")[0] in PROGRAMS and (match["order"] or has_program)
            if (is_code or is_rival) and not f"{wanted} ".startswith(name + " "):
                yield ban_on_using(name)
    elif match := _EXCLUSIVE.search(sentence):
        wanted = (match[1] or match[2]).lower()
        yield from (("use", (other,)) for group in RIVALS if wanted in group for other in group if other != wanted)


def _noun_bans(sentence: str) -> Bans:
    """ "No commits", "no new dependencies". A bare "no changes" is as often a report as an order."""
    if _UNCOMMITTED.search(sentence):
        yield from git_bans("commit")
    for match in _NOUN_BAN.finditer(sentence):
        if match["git"]:
            yield from git_bans(match["git"].lower())
        elif not match["edit"]:
            yield ("command", INSTALLS) if match["install"] else ("use", ("sudo",))
        elif paths := paths_in(match["paths"] or ""):
            yield "edit", paths
        elif not match["paths"] and re.search(r"(?i)\b(?:please|just|only|review|explain|allowed)\b", sentence):
            yield "edit", ()


def _path_bans(sentence: str) -> Bans:
    if _READ_ONLY.search(sentence):
        yield "edit", ()
    match = _LEAVE.search(sentence) or _PROTECTED.search(sentence) or _NOTHING_IN.search(sentence)
    if match and (paths := paths_in(match[match.lastindex or 0])):
        yield "edit", paths
    if (match := _ONLY.search(sentence)) and (paths := paths_in(match[1])):
        yield "outside", paths


def _foreign_bans(sentence: str) -> Bans:
    """ "Do not change PATH", in eight more languages."""
    for clause in re.split(r"[,，、;]", sentence) if _FOREIGN.search(sentence) else ():
        if _FOREIGN.search(clause) and (paths := tuple(filter(is_path, re.findall(r"[\w./-]+", clause, re.ASCII)))):
            yield "edit", paths
