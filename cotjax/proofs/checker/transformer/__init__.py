"""Check that a transformer writes every token of a chain rightly, at every length.

The argument is an induction on the tokens written. If all so far are right, then what the last of
them can attend to is one of finitely many cases (`cases`, for `chain`, `tree` and `tapes`). If the
right next token leads in every case (`attention`, `blocks`), it is right too (`check`).
"""
