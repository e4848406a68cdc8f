rule canary(env e, method f, calldataarg args) filtered {
    f -> f.selector == sig:tripBare().selector || f.selector == sig:tripWord(uint256).selector
        || f.selector == sig:tripBytes(bytes).selector || f.selector == sig:tripList(uint256[]).selector
        || f.selector == sig:tripFixed(address[2]).selector || f.selector == sig:tripStruct(Cases.Pair).selector
} {
    require !tripped(e);
    f(e, args);
    assert !tripped(e);
}

rule signedProduct(env e, int256 a, int256 b) { assert times(e, a, b) == a * b; }

rule callback(env e, address callee) { assert levelSurvives(e, callee); }

rule deadMethod(env e, method f, calldataarg args) filtered {
    f -> f.selector == sig:shut().selector || f.selector == sig:tripBare().selector
} {
    uint256 before = level(e);
    f(e, args);
    assert level(e) == before;
}

rule contexts(env e, method f, calldataarg args) filtered {
    f -> f.selector == sig:checkReduced(uint256).selector || f.selector == sig:checkRaw(uint256).selector
} {
    f(e, args);
    assert !tooLarge(e);
}

rule madeUpHash(env e, uint256 n) { assert !hitsConstant(e, n); }

rule knownHash(env e, uint256 n) { assert !hitsKnownHash(e, n); }

rule rowsAreApart(env e, address a, address b, uint256 value, uint256 index) {
    require a != b && count(e, a) < 2^64 && count(e, b) < 2^64;
    uint256 before = item(e, b, index);
    append(e, a, value);
    assert item(e, b, index) == before && item(e, a, assert_uint256(count(e, a) - 1)) == value;
}

rule roundsUp(env e, uint256 a, uint256 b) {
    mathint scaled = scaleUp(e, a, b) * 10^18;
    assert scaled >= a * b && scaled < a * b + 10^18;
}

rule needsThreeRounds(env e, uint256 n) { require n >= 9 && n < 27; assert steps(e, n) == 3; }

rule needsManyRounds(env e, uint256 n) { require n > 2^200; assert steps(e, n) > 0; }

/// @custom:expect refuted
rule failsAsExpected(uint8 n) { assert n < 255; }

/// @custom:expect refuted
rule passesUnexpectedly(uint8 n) { assert n <= 255; }
