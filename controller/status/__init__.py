"""What `leadline status` shows: `survey` reads, `tree` links, `health` judges, `view` prints."""
