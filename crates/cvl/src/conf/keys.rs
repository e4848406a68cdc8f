//! The conf keys that Proviso knows but does not act on.

/// Keys that tune Certora's solvers, compiler pipeline, cloud or output, and leave verdicts as they are.
pub const TUNING: &str = "\
    assert_autofinder_success assert_source_finders_success build_cache build_dir build_only cache \
    cloud_global_timeout compilation_steps_only coverage_info debug debug_topics delay_fetch_output_seconds \
    disable_auto_cache_key_gen disable_internal_function_instrumentation disable_local_typechecking \
    disable_solc_optimizers disable_source_finders disallow_internal_function_calls dump_asts dump_cvl_ast \
    enforce_require_reason expected_file fe_version function_finder_mode global_timeout group_id \
    ignore_solidity_warnings internal_funcs jar java_args job_definition log_query_frequency_seconds \
    max_attempts_to_fetch_output max_concurrent_rules max_graph_depth max_poll_minutes multi_example \
    mutation_test_id mutations no_calltrace_storage_information no_compare no_memory_safe_autofinders \
    nondet_minimal_difficulty precise_bitwise_ops process protocol_author protocol_name prover_resource_files \
    prover_version queue_wait_minutes run_source safe_casting_builtin save_verifier_results server short_output \
    show_debug_topics smt_use_bv solc_allow_path split_rules \
    extract_storage_extension_annotation strict_solc_optimizer test test_condition tool_output \
    unchecked_overflow_builtin unused_summary_hard_fail url_visibility use_per_rule_cache \
    use_relpaths_for_solc_json wait_for_results yul_optimizer_steps";

/// Keys that change the scene or the meaning of a spec, and that are not implemented.
pub const UNSUPPORTED: &str = "\
    assume_no_casting_overflow bytecode_jsons bytecode_spec coinbase_mode dynamic_bound dynamic_dispatch \
    equivalence_contracts foundry foundry_tests_mode nondet_difficult_funcs project_sanity prototype range \
    ranger_exclude_method ranger_failure_limit ranger_include_method solc_args storage_extension_harnesses vyper \
    vyper_custom_std_json_in_map vyper_venom vyper_venom_map yul_abi";

pub const ALL_ZEROED: &str = "-allContractsZeroedForInvariantBaseCase";

/// Flags in `prover_args` that change which executions count. All others are tuning.
pub const UNSUPPORTED_FLAGS: &str = "\
    -cvlFunctionRevert=false -assumeDeadStorageIsZero -havocAllByDefault \
    -optimisticFallback -superOptimisticReturnsize";

pub fn lists(list: &str, key: &str) -> bool {
    list.split_whitespace().any(|known| known == key)
}
