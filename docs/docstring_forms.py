"""A Griffe extension that spells out the short forms of numpydoc which our docstrings use."""

import re

import griffe

# `name : a sentence.` gives a description where numpydoc expects a type.
DESCRIPTION_FOR_TYPE = re.compile(r"^(\w+(?:, \w+)*) : (.*\.$|.*(?=\n +[a-z]))", re.M)
# Griffe would take the first of `{"a", "b"}` for the default, whatever the docstring says.
CHOICES = re.compile(r'(?<= : )\{(".*?")\}')
# A paragraph that follows a section's entries, and is no heading, is not one more entry.
PARAGRAPH_AFTER_ENTRIES = re.compile(
    r"^((?:Parameters|Attributes|Returns|Raises)\n-+\n(?:.+\n)+\n)(?=\S.*$(?!\n-+$))", re.M
)


class DocstringForms(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = spelt_out(obj.docstring.value)

    def on_class(self, *, cls, **_):
        """Leave out attributes that only repeat the signature."""
        if any(str(base).endswith(("Enum", "NamedTuple")) for base in cls.bases):
            return
        for name, member in list(cls.members.items()):
            is_field = not member.is_alias and "instance-attribute" in member.labels
            if is_field and not member.docstring:
                del cls.members[name]


def spelt_out(text):
    if "Examples\n---" not in text:
        text = text.replace("\n>>> ", "\nExamples\n--------\n>>> ", 1)
    text = PARAGRAPH_AFTER_ENTRIES.sub(r"\1Notes\n-----\n", text)
    text = CHOICES.sub(lambda choices: choices[1].replace(", ", " or "), text)
    return DESCRIPTION_FOR_TYPE.sub(r"\1\n    \2", text)
