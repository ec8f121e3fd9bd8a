"""How a person works each task on strings out, line by line."""

import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any

from cotjax.tasks.algorithms.arithmetic import Arithmetic
from cotjax.tasks.algorithms.workings import arithmetic_working
from cotjax.tasks.automata.regular import BRACKETS
from cotjax.tasks.machines.chomsky import number, operands
from cotjax.tasks.machines.hanoi import Hanoi
from cotjax.tasks.machines.languages import WITH_OUTPUT
from cotjax.tasks.machines.machine_working import machine_working
from cotjax.tasks.machines.programs import MODULUS, PEGS
from cotjax.tasks.machines.strings import StringTask, Word
from cotjax.tasks.working import Lines, Working, as_number, compact

_EMPTY, _BITS = "empty", "[01]+"


def string_working(task: StringTask) -> Working:
    """Its lines take the task's instances."""
    family, _, name = task.name.partition(":")
    if task.is_unbounded:
        goal = "The answer is what it outputs."
        return machine_working(task, task.word, lambda run: (run.output or [None])[0], goal)
    if isinstance(task, Hanoi):
        found = _HANOI
    elif family == "dyck":
        found = _DYCK
    elif family == "chomsky":
        found = _CHOMSKY[name]
    else:
        found = _claimed(name) if name in WITH_OUTPUT else _LANGUAGES[name]
    return found._replace(lines=lambda instance: found.lines(task.word(instance)))


def _joined(word: Iterable[Any]) -> str:
    return "".join(map(str, word))


def _folding(
    statement: str,
    form: str,
    start: str,
    after: Callable[[str, Any], Any],
    answer: Callable[[str], Any] = str,
) -> Working:
    """A line for each token, which holds all that matters of the input so far."""

    def lines(word: Word) -> Lines:
        state = start
        for token in word:
            question = f"So far it is {state}, and the next symbol is {token}. What is it now?"
            state = yield question, str(after(state, token))
        return answer(state)

    return Working(statement, lines, form, compact)


def _copying(goal: str, order: Callable[[range], Iterable[int]]) -> Working:
    def lines(word: Word) -> Lines:
        output = []
        for place in order(range(len(word))):
            question = f"What is symbol {place + 1} of {' '.join(map(str, word))}?"
            output.append((yield question, str(word[place])))
        return _joined(output)

    statement = f"The answer is {goal}, with no spaces. Each step is the next symbol of the answer."
    return Working(statement, lines, "[01]", compact)


def _sorting(values: range) -> Working:
    def lines(word: Word) -> Lines:
        output = ""
        for value in values:
            question = f"How many times does {value} stand in {' '.join(map(str, word))}?"
            output += str(value) * int((yield question, str(word.count(value))))
        return output

    statement = (
        f"The answer is the input in rising order, with no spaces. The {len(values)} steps count "
        f"each of the digits {values[0]} to {values[-1]} in turn."
    )
    return Working(statement, lines, "[0-9]{1,6}", compact)


def _stacked(stack: str, token: Any) -> str:
    """The stack, top first."""
    bits = stack.replace(_EMPTY, "")
    return (bits[1:] if token == "POP" else str(token)[-1] + bits) or _EMPTY


def _strictly_stacked(word: Word) -> Lines:
    stack, is_legal = _EMPTY, True
    for token in re.findall("POP|PUSH.|.", _joined(word)):
        is_legal &= (stack, token) != (_EMPTY, "POP")
        question = f"The stack is {stack}, and the next action is {token}. What is the stack now?"
        stack = yield question, _stacked(stack, token)
    return stack.replace(_EMPTY, "") if is_legal else "illegal"


def _addition(word: Word) -> Lines:
    at = word.index("+") if "+" in word else len(word)
    carry, bits = 0, []
    for a, b in itertools.zip_longest(word[:at], word[at + 1 :], fillvalue=0):
        total = yield f"What is {a} + {b} + {carry} in binary?", f"{a + b + carry:b}"
        carry, bit = divmod(int(total, 2), 2)
        bits.append(bit)
    return f"{number([*bits, carry]):b}"


def _multiplication(word: Word) -> Lines:
    sign = next((token for token in word if isinstance(token, str)), None)
    if sign is None:
        return "0" * (len(word) - 1)
    first, total = operands(word, sign)[0], "0"
    for bit in reversed(word[word.index(sign) + 1 :]):
        question = f"In binary, what is {total}0 + {bit * first:b}?"
        total = yield question, f"{2 * int(total, 2) + bit * first:b}"
    return total


def _square_root(word: Word) -> Lines:
    bits, root = "0" * (len(word) % 2) + _joined(word), "0"
    for end in range(2, len(bits) + 1, 2):
        larger = 2 * int(root, 2) + 1
        question = (
            f"In binary, if the square of {larger:b} is at most {bits[:end]}, give {larger:b}, "
            f"and otherwise {larger - 1:b}."
        )
        root = yield question, f"{larger - (larger**2 > int(bits[:end], 2)):b}"
    return root.zfill(len(bits) // 2)


def _expression(word: Word) -> Lines:
    task = Arithmetic(MODULUS)
    return arithmetic_working(task).lines(task.parse(_joined(word)))


def _equation(word: Word) -> Lines:
    if "=" not in word:
        return 0
    outer, sign, total, x = [1], 1, 0, 1
    for token in word[:-2]:
        if token in ("+", "-"):
            sign *= -1 if token == "-" else 1
            continue
        signed, sign = outer[-1] * sign, 1
        outer = [*outer, signed] if token == "(" else outer[:-1] if token == ")" else outer
        x = signed if token == "x" else x
        if isinstance(token, int):
            question = f"What is {total} {'+-'[signed < 0]} {token} modulo 5?"
            total = int((yield question, str((total + signed * token) % MODULUS)))
    question = f"Which x from 0 to 4 has {total} {'+-'[x < 0]} x = {word[-1]} modulo 5?"
    return int((yield question, str((word[-1] - total) * x % MODULUS)))


def _hidden_bit(word: Word) -> Lines:
    text, half = " ".join(map(str, word)), max(1, len(word) // 2)
    twin = "1"
    if "_" in word:
        gap = int((yield f"At which place is the _ in {text}?", str(word.index("_") + 1)))
        question = f"Each half has {half} symbols. Which place in the other half matches {gap}?"
        twin = yield question, str(gap + half if gap <= half else gap - half)
    bit = yield f"What is symbol {twin} of {text}?", str(word[(int(twin) - 1) % len(word)])
    return int(bit) if bit.isdigit() else bit


def _comparing(goal: str, twin: Callable[[int, int], int], gaps: int) -> Working:
    def lines(word: Word) -> Lines:
        if len(word) % 2 or word.count("_") != gaps:
            return False
        bits, verdicts = _joined(word).replace("_", "1"), []
        for place in range(len(word) // 2):
            other = twin(place, len(word))
            question = f"Are symbols {place + 1} and {other + 1} of {' '.join(bits)} equal?"
            verdicts.append((yield question, "yes" if bits[place] == bits[other] else "no"))
        return "no" not in verdicts

    statement = (
        f"The answer is true if the input is {goal}, and otherwise false. There is a step for each "
        "symbol of the first half: yes if it matches its partner in the second half, or else no. "
        f"An input of odd length{', or without exactly one _,' * gaps} has no steps."
    )
    return Working(statement, lines, "yes|no", compact)


def _open_brackets(state: str, bracket: str) -> str:
    stack = state.replace(_EMPTY, "")
    if state == "broken" or bracket in (pair[0] for pair in BRACKETS):
        return state if state == "broken" else stack + bracket
    return stack[:-1] or _EMPTY if stack[-1:] + bracket in BRACKETS else "broken"


def _hanoi(word: Word) -> Lines:
    _, goal, *disks = word
    pegs, moves = [word[0]] * len(disks), []  # of each disk, from the smallest
    for _ in range(2 ** len(disks) - 1):
        target, due = goal, f"{goal}>{PEGS[PEGS.index(goal) - 1]}"
        for peg in reversed(pegs):
            if peg != target:
                due, (target,) = f"{peg}>{target}", set(PEGS) - {peg, target}
        question = (
            f"From the smallest, the disks are on the pegs {' '.join(pegs)}. What is the next move "
            f"on the shortest way to bring them all to {goal}?"
        )
        moves.append((yield question, due))
        source, to = moves[-1].split(">")
        is_legal = source in pegs and to not in pegs[: pegs.index(source)]
        source, to = (source, to) if is_legal else due.split(">")
        pegs[pegs.index(source)] = to
    return " ".join(moves)


def _claimed(name: str) -> Working:
    """The lines that work out the left-hand side. The right-hand side must equal that."""
    inner, (given, separator, form, *numeric) = _LEFT_SIDES[name], WITH_OUTPUT[name]
    digits = _joined(out for out in given.outputs if isinstance(out, int))
    claim_form = f"[{digits}]{'+' if numeric else '*'}"

    def lines(word: Word) -> Lines:
        claim = (text := _joined(word)).partition(separator)[2]
        if not re.fullmatch(f"{form}{separator}{claim_form}", text):
            return False
        tokens = word[: word.index(separator)]
        output = yield from inner.lines(tokens[::-1] if name == "compute-sqrt" else tokens)
        return int(output, 2) == int(claim[::-1], 2) if numeric else output == claim

    order = "In the input, numbers are written from their lowest bit, and may have high zeros. "
    statement = (
        f"The input should be a problem, then {separator}, and then its result. "
        f"{order * bool(numeric)}The answer is true if the result is right, and otherwise false. "
        "A malformed input has no steps. This is the problem: "
        + inner.statement.replace("answer", "result")
    )
    return inner._replace(statement=statement, lines=lines)


_STACK = (
    "The input is a stack's bits from the bottom, and then actions on it. {rule} The answer is the "
    "final stack, top first and with no spaces. There is a step for each bit and each action: the "
    "whole stack so far in that form, or the word empty."
)
_EXPRESSION = arithmetic_working(Arithmetic(MODULUS))._replace(lines=_expression)
_CHOMSKY = {
    "even_pairs": _folding(
        "The answer is 1 if the first and last bits differ, and otherwise 0. Each step is the "
        "first bit and the latest bit, such as 01.",
        "[01]{2}",
        _EMPTY,
        lambda ends, bit: f"{bit if ends == _EMPTY else ends[0]}{bit}",
        lambda ends: int(ends[0] != ends[1]),
    ),
    "modular_arithmetic": _EXPRESSION,
    "parity_check": _folding(
        "The answer is the sum of the bits modulo 2. Each step is that sum so far.",
        "[01]",
        "0",
        lambda total, bit: int(total) ^ bit,
    ),
    "cycle_navigation": _folding(
        "Start at 0 on a cycle of the places 0 to 4. > adds 1, < takes 1 away, and = stays. Each "
        "step is the place so far, and the answer is the last.",
        "[0-4]",
        "0",
        lambda place, move: (int(place) + "<=>".index(move) - 1) % MODULUS,
    ),
    "stack_manipulation": _folding(
        _STACK.format(rule="Popping an empty stack does nothing."),
        f"{_BITS}|{_EMPTY}",
        _EMPTY,
        _stacked,
        lambda stack: stack.replace(_EMPTY, ""),
    ),
    "reverse_string": _copying("the input backwards", reversed),
    "modular_arithmetic_brackets": _EXPRESSION,
    "solve_equation": Working(
        "The answer is the x from 0 to 4 that solves the equation modulo 5. Remove the brackets, "
        "which gives each term a sign. There is a step for each digit on the left: the signed sum "
        "of the digits so far, modulo 5. The last step is x. Zeros alone have no steps and give 0.",
        _equation,
        "[0-4]",
        compact,
    ),
    "duplicate_string": _copying("the input twice over", lambda places: [*places, *places]),
    "missing_duplicate_string": Working(
        "The input is some bits twice over, with one hidden as _, and perhaps a full stop. The "
        "answer is the hidden bit. The steps are the place of the _, counted from 1; the matching "
        "place in the other half; and the bit there. A single bit is its own answer and only step.",
        _hidden_bit,
        "[0-9]{1,9}",
        compact,
    ),
    "odds_first": _copying(
        "symbols 2, 4, 6, ... of the input and then symbols 1, 3, 5, ...",
        lambda places: [*places[1::2], *places[::2]],
    ),
    "binary_addition": Working(
        "The answer is the sum of the binary numbers. There is a step for each column, from the "
        "lowest: the sum of its two bits and its carry, which is 0, 1, 10 or 11.",
        _addition,
        "0|1|10|11",
        as_number,
    ),
    "binary_multiplication": Working(
        "The answer is the product of the two binary numbers. There is a step for each bit of the "
        "second, from the highest: double the total so far, and add the first number if the bit is "
        "1. Write each total from its highest bit. One bit alone gives nothing, and two give 0.",
        _multiplication,
        _BITS,
        as_number,
    ),
    "compute_sqrt": Working(
        "The answer is the square root of the binary number, rounded down. Split the number into "
        "pairs of bits from its lowest. There is a step for each pair, from the highest: the root "
        "of the number up to that pair, rounded down, and written from its highest bit.",
        _square_root,
        _BITS,
        as_number,
    ),
    "bucket_sort": _sorting(range(MODULUS)),
}
_LEFT_SIDES = {
    "stack-manipulation": Working(
        _STACK.format(
            rule="PUSH and its bit are one action, and an empty stack may not be popped."
        ),
        _strictly_stacked,
        f"{_BITS}|{_EMPTY}",
        compact,
    ),
    "marked-reversal": _CHOMSKY["reverse_string"],
    "marked-copy": _copying("the input itself", list),
    "odds-first": _copying(
        "symbols 1, 3, 5, ... of the input and then symbols 2, 4, 6, ...",
        lambda places: [*places[::2], *places[1::2]],
    ),
    "binary-addition": _CHOMSKY["binary_addition"],
    "binary-multiplication": _CHOMSKY["binary_multiplication"],
    "compute-sqrt": _CHOMSKY["compute_sqrt"],
    "bucket-sort": _sorting(range(1, 6)),
}
_LANGUAGES = {
    "majority": _folding(
        "The answer is true if the input has more 1s than 0s, and otherwise false. Each step is "
        "the number of 1s so far, less the number of 0s.",
        "-?[0-9]{1,9}",
        "0",
        lambda lead, bit: int(lead) + 2 * bit - 1,
        lambda lead: int(lead) > 0,
    ),
    "unmarked-reversal": _comparing("a string and then its reverse", lambda i, n: n - 1 - i, 0),
    "missing-duplicate-string": _comparing(
        "a string twice over, with a single 1 written as _", lambda i, n: i + n // 2, 1
    ),
}
_DYCK = _folding(
    "The answer is true if the brackets balance, and otherwise false. There is a step for each "
    "bracket: those that are still open, in order; or the word empty; or the word broken, once a "
    "bracket has closed wrongly.",
    rf"[(\[{{<]+|{_EMPTY}|broken",
    _EMPTY,
    _open_brackets,
    _EMPTY.__eq__,
)
_HANOI = Working(
    "In the Towers of Hanoi, disks of different sizes lie on one of the pegs a, b and c. A move "
    "takes the top disk of a peg to another, and never onto a smaller disk. The input gives the "
    "number of disks, their peg, and the peg that they must reach. Each step is the next move of "
    "the shortest solution, such as a>c. The answer is all the moves, with spaces between them.",
    _hanoi,
    "a>b|a>c|b>a|b>c|c>a|c>b",
    compact,
)
