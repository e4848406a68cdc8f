// No function meets both axioms: at -1 it must be at most zero, and yet not zero.
ghost size(mathint) returns uint256 {
    axiom forall mathint x. forall mathint y. x > y => size(x) >= size(y);
    axiom forall mathint x. size(x) == 0 <=> x == 0;
}

// Only the contradiction rules the witness out, so this is no refutation.
rule witnessLostToTheAxioms(env e, mathint x) {
    rest(e);
    satisfy x == -1 && size(x) >= size(0);
}

// It follows from the instance at the two points that are read, which can hold.
rule provedWhereTheGhostIsRead(uint256 x, uint256 y) {
    require x > y;
    assert size(x) >= size(y);
}

// Only the contradiction could prove this.
rule notProvedByTheContradiction(uint256 x) {
    assert size(x) == x;
}

rule theContradictionIsRead() {
    assert size(-1) == size(0);
}

ghost weight(uint256) returns uint256 {
    axiom forall uint256 x. weight(x) <= 10;
}

// These axioms can hold, so here the lack of a witness is real.
rule noWitnessUnderSoundAxioms(uint256 x) {
    satisfy weight(x) == 11;
}
