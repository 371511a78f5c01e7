"""Attribution methods, and scores of their plausibility and faithfulness."""
