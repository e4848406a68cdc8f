name: Bug
description: A wrong verdict, a crash, or a file that Proviso rejects or misreads
body:
  - type: markdown
    attributes:
      value: |
        **This issue will be public. Do not paste API keys, private keys, seed phrases, `.env` files or private code.**
        Reports and logs quote your contracts and specs, so read them before you attach them.
        If Proviso found a bug in a deployed contract, tell that contract's owners in private, not here.
  - type: dropdown
    id: kind
    attributes:
      label: What went wrong
      options:
        - VERIFIED, but the property can be broken
        - REFUTED or a finding, but the counterexample is not real
        - ABSTAIN, or too slow
        - A crash, or a file that is rejected or misread
        - Something else
    validations:
      required: true
  - type: textarea
    id: example
    attributes:
      label: The smallest example that you may share
      description: The contract, spec and conf, the command, what it printed and what you expected.
    validations:
      required: true
  - type: textarea
    id: setup
    attributes:
      label: Set-up
      description: Your system, and the output of `proviso --version` and `proviso doctor`.
      render: text
    validations:
      required: true
  - type: checkboxes
    id: secrets
    attributes:
      label: Before you send it
      options:
        - label: It holds no key and no code that I may not publish.
          required: true
