"""The words with which people and programs spell a gap among numbers or dates."""

import re

GAP_WORDS = ["na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"]
GAP_WORDS += ["?", ".", "-", "--", "---", "\u2013", "\u2014"]
GAP_WORDS += ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
GAP_PATTERN = rf"(?i)\s*({'|'.join(map(re.escape, GAP_WORDS))})\s*"
