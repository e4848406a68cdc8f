"""The importable module, over the binary that `PROVISO` names or that came in the wheel."""

import subprocess
import sys
import unittest
from fractions import Fraction

from proviso import Verifier, verify, verify_against_reference

SQUARE = "def f(n):\n    '''\n    >>> f(3)\n    9\n    '''\n    return n * n\n"
PATIENT = Verifier(exec_timeout=60)


class Api(unittest.TestCase):
    def test_only_a_refutation_is_falsy(self) -> None:
        refuted = PATIENT.verify(SQUARE.replace("*", "+"))
        self.assertEqual((bool(refuted), refuted.counterexample), (False, "f(3)"))
        self.assertEqual(refuted.detail, {"got": "6", "expected": "9"})
        for code, expected in (SQUARE, "VERIFIED"), ("def f(): pass", "ABSTAIN"):
            verdict = verify(code)
            self.assertEqual((bool(verdict), verdict.verdict, verdict.entry_point), (True, expected, "f"))

    def test_tests_are_statements_or_pairs(self) -> None:
        verdict = PATIENT.verify(SQUARE, "f", ["assert f(2) == 4", ("-f(1)", "-1")])
        self.assertEqual((verdict.spec_source, verdict.detail["n_tests"]), ("given_tests", 2))
        self.assertFalse(PATIENT.verify(SQUARE, tests=[("f(2)", "5")]))

    def test_a_reference_with_generated_or_given_inputs(self) -> None:
        cube = SQUARE.replace("n * n", "n * abs(n)")
        self.assertEqual(verify_against_reference(cube, SQUARE, "f", timeout=60).counterexample, "f(-1)")
        given = verify_against_reference(cube, SQUARE, "f", [(2,), (Fraction(1, 2),), (float("inf"),)], timeout=60)
        self.assertEqual((given.verdict, given.detail["n_inputs"]), ("VERIFIED", 3))

    def test_bad_usage_raises(self) -> None:
        self.assertRaisesRegex(RuntimeError, "seconds", Verifier(exec_timeout=0).verify, SQUARE)

    def test_the_module_runs_the_command(self) -> None:
        command = [sys.executable, "-m", "proviso", "--timeout=60"]
        done = subprocess.run(command, input=SQUARE, capture_output=True, text=True, check=True)
        self.assertEqual(done.stdout, "VERIFIED [doctest]  fn=f  tested on 1 example, 0 skipped\n")
