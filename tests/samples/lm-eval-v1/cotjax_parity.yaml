# Written by `cotjax data --harness lm-eval`.
task: cotjax_parity
custom_dataset: !function cotjax_parity.rows
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: solution
generation_kwargs: {until: [], do_sample: false, max_gen_toks: 4466}
process_results: !function cotjax_parity.score
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
  - metric: step_error_rate
    aggregation: !function cotjax_parity.step_error_rate
    higher_is_better: false
metadata: {version: 1}
