"""Write the traditional-to-simplified character table from OpenCC's (Apache-2.0).

pip install opencc && python scripts/make_traditional_table.py
"""

from pathlib import Path

import opencc

TABLE = Path(__file__).parents[1] / "src/cxreval/lexicon/data/traditional.txt"
# OpenCC converts 著 by phrase. One form for both keeps 显著 and 附著 matchable.
EXTRA = {"著": "着"}


def main() -> None:
    convert = opencc.OpenCC("t2s").convert
    pairs = {chr(code): convert(chr(code)) for code in range(0x4E00, 0xA000)} | EXTRA
    kept = {old: new for old, new in pairs.items() if old != new and "\u4e00" <= new <= "\u9fff"}
    # Folding twice must change nothing.
    kept = {old: kept.get(new, new) for old, new in kept.items()}
    TABLE.write_text(f"{''.join(kept)}\n{''.join(kept.values())}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
