"""The kinds of task that have names. `cotjax tasks` lists them without loading any."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A line of the catalogue. `name` is an example for `load_task`."""

    name: str
    description: str


CATALOGUE = (
    Entry("S3", "Sn: the product of a word of permutations of n things"),
    Entry("A5", "An: the same for even permutations"),
    Entry("Z60", "Zn: a sum modulo n"),
    Entry("D4", "Dn: the 2n symmetries of a polygon with n corners"),
    Entry("Q8", "the quaternion group"),
    Entry("A4_x_Z5", "G_x_H: a direct product of any of these"),
    Entry("S3:nonidentity", "G:nonidentity: every element but the identity is a token"),
    Entry("A5:generators", "G:generators: only a few generators are tokens"),
    Entry("S5:swaps", "Sn:swaps: only the transpositions are tokens"),
    Entry("parity", "whether bits hold an odd number of ones"),
    Entry("even-pairs", "whether the first bit equals the last"),
    Entry("cycle-navigation", "the position on a cycle of five"),
    Entry(
        "modular-arithmetic", "digits and + - * modulo 5, with precedence; or add :left-to-right"
    ),
    Entry("flip-flop", "the bit written last"),
    Entry("gridworld:9", "gridworld:N: the position in a corridor of N cells"),
    Entry(
        "dyck:2,3",
        "dyck:K,D: whether K kinds of bracket balance, at most D deep; dyck:K has no bound",
    ),
    Entry(
        "flare:dyck-2-3",
        "flare:NAME: one of the 18 languages of the FLaRe benchmark, with its tokens",
    ),
    Entry(
        "chomsky:binary_addition",
        "chomsky:NAME: one of the 15 tasks of Delétang et al., in their token ids",
    ),
    Entry("hanoi", "the moves that solve the Towers of Hanoi"),
    Entry("regex:(ab)*", "regex:PATTERN: whether the whole word matches"),
    Entry("tm:1RB1LB_1LA1RZ", "tm:CODE: a Turing machine, in bbchallenge format"),
    Entry("circuit", "the value of a Boolean circuit"),
    Entry("horn", "whether Horn clauses prove a query"),
    Entry("arithmetic:11", "arithmetic:P: an expression modulo a prime"),
    Entry("linear:7", "linear:P: a linear system modulo a prime"),
    Entry("cfg:FILE", "whether the grammar in FILE derives the word"),
    Entry("edit-distance", "the fewest edits from one string to another"),
    Entry("lis", "the length of the longest strictly increasing subsequence"),
)
