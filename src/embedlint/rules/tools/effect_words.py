"""This module determines what a tool's name and description say that it does, by whole words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from embedlint.data import tool_words as lists

_VERBS = lists.ACTING.union(lists.ACTING_ON)
_OBJECT_REACH = 4  # how many words after a verb may be its object
_DETERMINERS = frozenset({"the", "a", "an", "it", "them", "their", "your", "this", "that", "all", "for", "one"})
_LEAD_IN = r"(?i)^\s*(?:(?:this|the) (?:tool|action|function)|it|use (?:this|it)(?: tool)? to|will|also|\w+ly)\s+"
# What follows one of these is not something that the tool itself does.
_ASIDE = r"(?i)\b(?:so|can|to|where|before|after|when|if|until|how|not|never|without|no|nothing|which|that)\b|n't|\("


class ToolEffect(NamedTuple):
    phrase: str
    pays: bool


def words_of(name: str) -> list[str]:
    """`placeOrder`, `place_order` and `PLACE-ORDER` are all "place", "order"."""
    found = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return " ".join(found).replace("check out", "checkout").split()


def reads(name: str) -> bool:
    verbs = (word for word in words_of(name) if word in lists.HARMLESS or word in _VERBS)
    return next(verbs, None) in lists.READING


def effect_in_name(name: str) -> ToolEffect | None:
    """The first verb decides. Words before it are a namespace, as in `shop_place_order`."""
    for part in " ".join(words_of(name)).split(" and "):
        words = part.split()
        for index, word in enumerate(words):
            rest = words[index + 1 :]
            if word in lists.HARMLESS:
                break
            if word in lists.NOUNS_TOO and _is_noun(word, index, rest):
                continue
            if word in _VERBS:
                if effect := _effect(word, rest):
                    return effect
                break
    return None


def _is_noun(word: str, index: int, rest: Sequence[str]) -> bool:
    """Return whether a word is a noun here, as in `purchase_history`, `order_cancel` and `favourite_book`."""
    if rest and (rest[0] in lists.HARMLESS or (rest[0] in lists.ACTING and rest[0] not in lists.NOUNS_TOO)):
        return True
    if rest and (rest[0] in lists.ACTING_ON or not lists.READ_NOUNS.isdisjoint(rest)):
        return True
    return not rest and index > 0 and word not in ("checkout", "purchase", "refund")


def effect_in_description(description: str) -> ToolEffect | None:
    """Only a verb that leads a clause counts: "Charges the card" does, and "Lists the charges" does not."""
    for first_sentence, word, rest in _clauses(description):
        verb = word if word in _VERBS else word.removesuffix("s")
        verb = verb if verb in _VERBS else word.removesuffix("es")
        # Later on, a bare verb is advice about some other tool.
        if (verb == word and not first_sentence) or verb in ("order", "reorder") or not rest:
            continue
        if verb in lists.NOUNS_TOO and rest[0] not in _DETERMINERS and rest[0] not in ("money", "funds"):
            continue
        if verb == "send" and lists.MESSAGES.isdisjoint(rest[:_OBJECT_REACH]):
            continue
        if effect := _effect(verb, rest):
            return effect._replace(phrase=effect.phrase.replace(verb, word, 1))
    return None


def _clauses(description: str) -> Iterator[tuple[bool, str, list[str]]]:
    for number, sentence in enumerate(re.split(r"[.;!?]\s|\n", description.strip())):
        for _ in range(3):
            sentence = re.sub(_LEAD_IN, "", sentence)
        for clause in re.split(r"(?i)\b(?:and|then)\b|,", re.split(_ASIDE, sentence, maxsplit=1)[0]):
            if words := re.findall(r"\w+", re.sub(_LEAD_IN, "", clause).lower()):
                yield number == 0, words[0], words[1:]


def _effect(verb: str, rest: Sequence[str]) -> ToolEffect | None:
    objects = rest[:_OBJECT_REACH]
    if verb in lists.ACTING_ON:
        target = next((word for word in objects if word in lists.ACTING_ON[verb]), None)
        if target is None or not lists.READ_NOUNS.isdisjoint(objects[objects.index(target) + 1 :][:1]):
            return None
        return ToolEffect(f"{verb} {target}", target in lists.DEALS)
    if verb not in lists.ACTING or (
        verb not in lists.PAYING and not lists.PASSING_THINGS.isdisjoint(rest[: 2 * _OBJECT_REACH])
    ):
        return None
    return ToolEffect(verb, verb in lists.PAYING)
