"""Repair: a small standing patch on an agent, learnt without hindsight and judged on new episodes."""
