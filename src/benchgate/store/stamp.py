"""The file that gives the format of a store as a whole.

A later format may keep its runs elsewhere. Without the stamp, such a store would look empty.
"""

from contextlib import suppress

from benchgate.store.documents import decode_document, encode_document
from benchgate.store.errors import MissingFileError
from benchgate.store.location import Store

_KEY = "benchgate-store.json"


def check_stamp(store: Store) -> None:
    """Refuses a store of a newer format. One with no stamp is new, or a copy of some files."""
    with suppress(MissingFileError):
        decode_document(store.read(_KEY), dict, f"{store.url}/{_KEY}")


def stamp(store: Store) -> None:
    """Also shows that the store can be read and written."""
    check_stamp(store)
    store.write(_KEY, encode_document({}))
