- id: proviso-python
  name: proviso python
  description: Refuses Python files whose doctests fail
  entry: proviso python
  # The code has to run with the project's own interpreter and packages, not in a hook's environment.
  language: system
  types: [python]
