import sys
from pathlib import Path

# The subjects import one another as a user's files would.
sys.path.insert(0, str(Path(__file__).parent / "subjects"))
