methods {
    function newton(uint256) external returns (uint256) envfree;
    function babylonian(uint256) external returns (uint256) envfree;
    function liquidity(uint112, uint112) external returns (uint256) envfree;
}

rule newtonGivesTheFloor(uint256 x) {
    mathint root = newton(x);
    assert root * root <= x && x < (root + 1) * (root + 1);
}

rule bothAgree(uint256 x) {
    assert newton(x) == babylonian(x);
}

rule liquidityIsCovered(uint112 a, uint112 b) {
    mathint minted = liquidity(a, b);
    assert minted * minted <= a * b;
}

rule everyNumberIsASquare(uint256 x) {
    mathint root = babylonian(x);
    assert root * root == x;
}
