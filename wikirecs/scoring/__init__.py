"""From lists to scores, comparisons and further views."""
