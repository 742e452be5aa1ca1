analyzer:
  language:
    strict-casts: true
    strict-inference: true
    strict-raw-types: true

linter:
  rules:
    - avoid_dynamic_calls
    - await_only_futures
    - cancel_subscriptions
    - curly_braces_in_flow_control_structures
    - empty_catches
    - prefer_final_locals
    - type_annotate_public_apis
    - unawaited_futures
    - unnecessary_lambdas
