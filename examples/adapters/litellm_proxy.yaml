# In a folder with a workspace: litellm --config PATH/TO/litellm_proxy.yaml
model_list:
  - model_name: agent
    litellm_params: {model: openai/gpt-4o-mini}
guardrails:
  - guardrail_name: anneal
    litellm_params:
      guardrail: anneal.adapters.litellm_proxy.Guardrail
      mode: [pre_call, post_call]
      default_on: true
      source: .anneal
general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
