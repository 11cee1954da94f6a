"""Rules between columns: finding them, declaring them and making rows obey them."""
