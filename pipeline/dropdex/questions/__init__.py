"""Records what was searched for, and reports what seems to have gone unanswered. See docs/questions.md."""
