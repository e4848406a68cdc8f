// SPDX-License-Identifier: MIT
pragma solidity >=0.6.2 <0.9.0;

/// Stands in for a contract that the one under test calls. It is a plain token that everyone has
/// approved, and it answers any other call with copies of one word.
contract StandIn {
    mapping(address => uint256) public balanceOf;
    mapping(bytes4 => uint256) private answers;
    uint256 public totalSupply;
    uint8 public constant decimals = 18;

    function mint(address to, uint256 amount) external returns (bool) {
        require(amount <= ~totalSupply);
        totalSupply += amount;
        balanceOf[to] += amount;
        return true;
    }

    function burn(address from, uint256 amount) external returns (bool) {
        require(amount <= balanceOf[from]);
        balanceOf[from] -= amount;
        totalSupply -= amount;
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        return transferFrom(msg.sender, to, amount);
    }

    function transferFrom(address from, address to, uint256 amount) public returns (bool) {
        require(amount <= balanceOf[from]);
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        return true;
    }

    /// Until this is called, the answer is one.
    function answerWith(bytes4 selector, uint256 word) external {
        answers[selector] = word ^ 1;
    }

    receive() external payable {}

    fallback() external payable {
        uint256 word = answers[msg.sig] ^ 1;
        assembly {
            for { let offset := 0 } lt(offset, 256) { offset := add(offset, 32) } { mstore(offset, word) }
            return(0, 256)
        }
    }
}

/// A user who is a contract. It accepts every callback, and can call back once.
contract Reentrant {
    bytes private data;
    uint256 private value;

    function callBackWith(bytes calldata nextData, uint256 nextValue) external {
        data = nextData;
        value = nextValue;
    }

    function callBack() private {
        if (gasleft() > 50000 && data.length > 0) {
            bytes memory once = data;
            delete data;
            (bool succeeded,) = msg.sender.call{value: value}(once);
            succeeded;
        }
    }

    receive() external payable {
        callBack();
    }

    fallback() external payable {
        callBack();
        // The receiver hooks of the token standards all answer with their own selector.
        bytes4 selector = msg.sig;
        assembly {
            mstore(0, selector)
            return(0, 32)
        }
    }
}
