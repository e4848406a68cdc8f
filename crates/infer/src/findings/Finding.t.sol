// SPDX-License-Identifier: MIT
// Written by Proviso. This test fails while the finding stands. From the project's root, run:
//     FOUNDRY_TEST=<the folder of this file> forge test --match-contract %NAME%Test
pragma solidity >=0.6.2 <0.9.0;

%IMPORTS%

contract %NAME%Test {
    Cheats constant vm = Cheats(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
    %DECLARATIONS%
    %NUMBERS%
    address[6] standIns = [standIn1, standIn2, standIn3, standIn4, standIn5, standIn6];
    address target = %TARGET%;
    int256 result;

    function test%NAME%() public {
        fundUsers();
        %STEPS%
    }

    function fundUsers() private {
        wait(0);
        vm.etch(mallory, type(Reentrant).runtimeCode);
        address[4] memory users = [admin, alice, bob, mallory];
        for (uint256 i = 0; i < standIns.length; i++) {
            vm.etch(standIns[i], type(StandIn).runtimeCode);
            for (uint256 j = 0; j < users.length; j++) {
                vm.deal(users[j], ETHER);
                StandIn(payable(standIns[i])).mint(users[j], TOKENS);
            }
        }
    }

    function deploy(address by, uint256 value, bytes memory code, bytes memory arguments) private returns (address created) {
        code = abi.encodePacked(code, arguments);
        vm.prank(by, by);
        assembly {
            created := create(value, add(code, 32), mload(code))
        }
        require(created != address(0), "the deployment failed");
    }

    function message(string memory signature, bytes memory arguments) private pure returns (bytes memory) {
        return abi.encodePacked(bytes4(keccak256(bytes(signature))), arguments);
    }

    function send(address sender, uint256 value, bytes memory data) private returns (bool succeeded) {
        bytes memory reply;
        vm.prank(sender, sender);
        (succeeded, reply) = target.call{value: value}(data);
        if (reply.length >= 32) result = abi.decode(reply, (int256));
    }

    function tokenCall(address sender, address token, string memory signature, uint256 amount) private {
        vm.prank(sender, sender);
        (bool succeeded,) = token.call(message(signature, abi.encode(target, amount)));
        succeeded;
    }

    function wait(uint256 duration) private {
        time += duration;
        vm.warp(time);
        vm.roll(time / 12);
    }

    function answerWith(bytes4 selector, uint256 word) private {
        for (uint256 i = 0; i < standIns.length; i++) {
            StandIn(payable(standIns[i])).answerWith(selector, word);
        }
    }

    function stored(address account, uint256 slot, uint256 shift, uint256 bits, bool signed) private view returns (int256) {
        uint256 high = uint256(vm.load(account, bytes32(slot))) << (256 - bits - shift);
        return signed ? int256(high) >> (256 - bits) : int256(high >> (256 - bits));
    }
}

interface Cheats {
    function deal(address account, uint256 balance) external;
    function etch(address account, bytes calldata code) external;
    function load(address account, bytes32 slot) external view returns (bytes32);
    function prank(address sender, address origin) external;
    function roll(uint256 number) external;
    function setEnv(string calldata name, string calldata value) external;
    function setNonceUnsafe(address account, uint64 nonce) external;
    function store(address account, bytes32 slot, bytes32 value) external;
    function warp(uint256 time) external;
}

%STAND_INS%
