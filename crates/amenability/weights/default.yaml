# The weights and thresholds of certora-fv-amenability, so that scores compare with that tool's.
weights:
  asm_density: 0.6
  asm_fp_manipulation: 1.5
  asm_trampoline: 1.6
  bitmask_style: 0.7
  function_length: 1.2
  unchecked_nonlinear: 0.5
  mixed_theory: 1.2
  curated_summary_hits: 0.7
  storage_packing: 1.5
  mutual_recursion: 1.2
  external_call_surface: 0.4
  dynamic_loops: 0.3
  surface_shape: 0

thresholds:
  high_min: 0.78
  structural_low_max: 0.5

hard_rules:
  structural_killers:
    - asm_fp_manipulation
    - asm_trampoline
    - function_length
    - mixed_theory
    - storage_packing
    - mutual_recursion
  killer_severe_score: 0.25
  killers_for_low: 3
  cap_at_medium_on_high_evidence:
    - asm_fp_manipulation
    - asm_trampoline
    - storage_packing
