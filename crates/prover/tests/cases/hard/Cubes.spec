// True, and beyond any solver.
rule noSumOfCubesIsACube(env e, uint64 x, uint64 y, uint64 z) {
    require x > 0 && y > 0;
    assert sumOfCubes(e, x, y) != cube(e, z);
}
