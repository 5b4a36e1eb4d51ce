"""Prints pyproject.toml's lower bounds as pip constraints."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [
    *project["dependencies"],
    *extras["speech"],
    *extras["submitit"],
]:
    if not (bound := re.match(r"([\w.-]+)>=([\w.]+)", requirement)):
        sys.exit(f'Give "{requirement}" a lower bound in pyproject.toml, as NAME>=VERSION.')
    print(f"{bound[1]}=={bound[2]}")
