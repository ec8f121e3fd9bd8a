"""Names, defaults and limits that the command line shows, here so that it can without JAX."""

from typing import Literal, TypeAlias, get_args

MAX_STEPS = 2**31 - 1
CORRUPT_AFTER = 2, 5, 8, 11, 14  # in the reference experiment
MAX_VOTES, MAX_RETRIES, MAX_LEAD = 101, 30, 1000

# A step that learns from words.
Supervision: TypeAlias = Literal["trace", "answer", "outcome", "process"]
SUPERVISIONS: tuple[str, ...] = get_args(Supervision)
WORD_UPDATES, WORD_TEST_LENGTH = 1500, 32

# Sequence models.
ARCHITECTURE = "transformer"
Positions: TypeAlias = Literal["absolute", "rope", "alibi", "none", "coupled"]
POSITIONS: tuple[Positions, ...] = get_args(Positions)
SEQUENCE_MODES = (
    "direct",
    "blanks",
    "hint",
    "filler",
    "const",
    "log",
    "tree",
    "every:K",
    "cot",
    "halt",
    "tag",
)
HORIZON_LIMIT = 4096  # for a model that can be streamed
STRIDES = 1, 2, 3, 4, 6
BENCHMARKS, PROTOCOL_MODE = ("chomsky", "flare"), "blanks"
PROOF_TRAIN_LENGTH, HARDEN_UPDATES = 16, 20_000

# Language models.
STYLES = "table", "story"
SPLITS = "train", "test"
MAX_SHOTS = 100
ASK_MODES = "direct", "cot", "step"
ASK_LENGTHS, ASK_COUNT, ASK_SHOTS = (2, 4, 8, 16), 20, 2
