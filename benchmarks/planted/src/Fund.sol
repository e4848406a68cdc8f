// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

/// Campaigns that pay out if they reach their goal in time, and refund if not.
contract Fund {
    struct Campaign { address owner; uint64 end; bool paid; uint256 goal; uint256 raised; }

    uint256 public count;
    mapping(uint256 => Campaign) public campaigns;
    mapping(uint256 => mapping(address => uint256)) public pledged;

    function launch(uint256 goal, uint32 duration) external {
        require(goal > 0 && duration >= 1 hours && duration <= 90 days);
        campaigns[++count] = Campaign(msg.sender, uint64(block.timestamp + duration), false, goal, 0);
    }

    function pledge(uint256 id) external payable {
        require(block.timestamp < campaigns[id].end);
        campaigns[id].raised += msg.value;
        pledged[id][msg.sender] += msg.value;
    }

    function collect(uint256 id) external {
        Campaign storage campaign = campaigns[id];
        require(msg.sender == campaign.owner && block.timestamp >= campaign.end);
        require(campaign.raised >= campaign.goal && !campaign.paid);
        campaign.paid = true;
        pay(campaign.raised);
    }

    function refund(uint256 id) external {
        require(block.timestamp >= campaigns[id].end && campaigns[id].raised < campaigns[id].goal);
        uint256 amount = pledged[id][msg.sender];
        pledged[id][msg.sender] = 0; campaigns[id].raised -= amount; pay(amount);
    }

    function pay(uint256 amount) private {
        (bool sent,) = msg.sender.call{value: amount}("");
        require(sent);
    }
}
