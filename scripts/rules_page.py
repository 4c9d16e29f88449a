"""Prints docs/rules.md from the rules' own explanations. `make docs` saves it."""

from tfdoctor.diagnosis.catalog import all_rules

print("# Rules\n")
print("`make docs` generates this page from the text that `tfdoctor explain RULE` prints.\n")
print("| Rule | It fires when |\n|---|---|")
for rule in all_rules().values():
    print(f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |")
for rule in all_rules().values():
    print(f"\n## {rule.name}\n\n{rule.explanation.strip()}")
