"""The stamp: a file that holds the format version of a store as a whole.

A later format may keep its runs elsewhere. Without the stamp, such a store would look empty.
"""

from benchgate.errors import InfrastructureError
from benchgate.store import MissingFileError
from benchgate.store.documents import decode_document, encode_document
from benchgate.store.location import Store

_KEY = "benchgate-store.json"


def check_stamp(store: Store) -> bool:
    """Refuse a store of a newer format, and return whether it has a stamp.

    One with no stamp is accepted: it is new, or a copy of some of a store's files.
    """
    try:
        decode_document(store.read(_KEY), dict, f"{store.url}/{_KEY}")
    except MissingFileError:
        return False
    return True


def stamp(store: Store) -> None:
    """Refuse a store of a newer format, and write the stamp if there is none.

    It is never rewritten: it may be another user's, and some servers limit the writes to one key.
    """
    if check_stamp(store):
        return
    try:
        store.write(_KEY, encode_document({}))
    except InfrastructureError:
        if not check_stamp(store):  # Another run may have just written it.
            raise


def try_store(store: Store, run_id: str) -> None:
    """Raise now, before anything is measured, if the store could not take this run."""
    stamp(store)
    store.check_writable(f"runs/{run_id}/.writable")
