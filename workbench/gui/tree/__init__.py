"""The Tree tab, and what it shares with the node panel and the Rules tab."""
