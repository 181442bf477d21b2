"""Finding the action that a name or a label calls for."""

from enum import IntEnum

from msgspec import Struct

from sitecomb.formats.actions.vocabulary import (
    AMBIGUOUS,
    DELETING,
    EDITING,
    FILLERS,
    NOUNS,
    OBJECTS,
    VERBS,
    split_joined,
    split_words,
)

_LONGEST_PHRASE = 3  # in words, fillers aside. Anything longer is a title


class Strength(IntEnum):
    """How much a sign says by itself."""

    NONE = 0
    WEAK = 1
    STRONG = 2


class Verb(Struct, frozen=True):
    """An action word, and how likely it is that it names an action."""

    word: str = ""
    strength: Strength = Strength.NONE

    def __bool__(self) -> bool:
        return self.strength is not Strength.NONE

    @property
    def is_strong(self) -> bool:
        """Whether it is unlikely to be the name of a page."""
        return self.strength is Strength.STRONG

    @property
    def only_edits(self) -> bool:
        """Whether it opens an edit screen, and changes nothing more."""
        return self.word in EDITING

    @property
    def is_noun(self) -> bool:
        """Whether the word names a page more often than an action."""
        return self.word in NOUNS

    def strengthened(self) -> "Verb":
        """The same word, in a place where only actions stand."""
        return Verb(self.word, Strength.STRONG) if self else self


NO_VERB = Verb()


def strongest(*verbs: Verb) -> Verb:
    """The one that says most."""
    return max(verbs, key=lambda verb: (verb.strength, not verb.only_edits), default=NO_VERB)


def verb_in_name(name: str) -> Verb:
    """Of a path segment or a parameter, such as `delete`, `add-to-cart` or `post_new`."""
    words = [part for word in _telling_words(name) for part in split_joined(word)]
    return _verb_in(words)


def verb_in_label(label: str) -> Verb:
    """Of a link's text, such as "Trash", "Remove from cart" or "Beitrag löschen"."""
    words = _telling_words(label)
    verb = _verb_in(words)
    # "Delete Roses" names what it deletes.
    return verb.strengthened() if verb.word in DELETING else verb


def _telling_words(text: str) -> list[str]:
    return [word for word in split_words(text) if word not in FILLERS and not word.isdigit()]


def _verb_in(words: list[str]) -> Verb:
    """A verb comes first, or last as in German and in `user_delete`."""
    if words[1:2] == ["all"] and words[0] in DELETING:
        return Verb(words[0], Strength.STRONG)
    if not words or len(words) > _LONGEST_PHRASE:
        return NO_VERB
    first = _with_rest(words[0], words[1:])
    last = _with_rest(words[-1], words[:-1])
    is_noun = words[-1] in AMBIGUOUS and words[-1] not in ("add", "new")  # as in "post archive"
    return strongest(first, Verb(last.word, Strength.WEAK) if is_noun else last)


def _with_rest(word: str, rest: list[str]) -> Verb:
    if word not in VERBS:
        return NO_VERB
    is_clear = OBJECTS.issuperset(rest) if rest else word not in AMBIGUOUS
    return Verb(word, Strength.STRONG if is_clear else Strength.WEAK)
