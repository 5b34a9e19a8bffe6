init: needs nothing
init argument 1: value, default .
list: needs nothing
list argument 1: value, default smoke
list -k: value, multiple, default None
list --id: value, multiple, default None
list --token: value, multiple, default None
list --python: value, default None
list --json: switch, default False
run: needs nothing
run argument 1: value, default None
run -k: value, multiple, default None
run --id: value, multiple, default None
run --token: value, multiple, default None
run --python: value, default None
run --rounds: value, default None
run --resume: value, default None
run --store: value, default None
run --prefect: switch, default False
run --json: switch, default False
run --markdown: value, default None
run --html: value, default None
pr: needs nothing
pr argument 1: value, default smoke
pr --base: value, default None
pr --head: value, default None
pr -k: value, multiple, default None
pr --id: value, multiple, default None
pr --token: value, multiple, default None
pr --python: value, default None
pr --base-python: value, default None
pr --head-python: value, default None
pr --threshold: value, default None
pr --budget: value, default None
pr --gate: value, multiple, default None
pr --strict: switch, default False
pr --store: value, default None
pr --prefect: switch, default False
pr --json: switch, default False
pr --markdown: value, default None
pr --html: value, default None
pr --github-pr: value, default None
compare: needs argument 1, argument 2
compare argument 1: value, required
compare argument 2: value, required
compare --store: value, default None
compare --threshold: value, default None
compare --strict: switch, default False
compare --force: switch, default False
compare --json: switch, default False
compare --markdown: value, default None
check: needs argument 1, argument 2
check argument 1: value, required
check argument 2: value, required
check argument 3: value, default None
doctor: needs nothing
doctor argument 1: value, default smoke
doctor -k: value, multiple, default None
doctor --id: value, multiple, default None
doctor --token: value, multiple, default None
doctor --python: value, default None
doctor --threshold: value, default None
doctor --budget: value, default None
doctor --json: switch, default False
history: needs nothing
history -k: value, multiple, default None
history --id: value, multiple, default None
history --metric: value, default None
history --suite: value, default None
history --branch: value, default None
history --changed: switch, default False
history --index: switch, default False
history --store: value, default None
history --json: switch, default False
bisect: needs --base
bisect argument 1: value, default smoke
bisect --base: value, required
bisect --head: value, default HEAD
bisect -k: value, multiple, default None
bisect --id: value, multiple, default None
bisect --token: value, multiple, default None
bisect --metric: value, default None
bisect --python: value, default None
bisect --threshold: value, default None
bisect --budget: value, default None
bisect --json: switch, default False
report: needs nothing
report --store: value, default None
report -o: value, default .benchgate/site
report --output: value, default .benchgate/site
export: needs argument 1
export argument 1: value, required
export --format: value, default csv
export -o: value, default None
export --output: value, default None
export --target: value, default None
export --store: value, default None
publish: needs nothing
publish argument 1: value, default None
publish --store: value, default None
up: needs nothing
up argument 1: value, default None
up --port: value, default 4200
up --host: value, default 127.0.0.1
up --repository: value, default None
up --suite: value, default None
up --store: value, default None
up --label: value, multiple, default None
up --python: value, default None
up --pass-env: value, multiple, default None
deploy: needs nothing
deploy argument 1: value, default None
deploy --repository: value, default None
deploy --suite: value, default None
deploy --store: value, default None
control: needs nothing
control --name: value, default None
control --folder: value, default None
agent: needs nothing
agent --label: value, multiple, default None
agent --gpu: value, default None
agent --name: value, default None
agent --python: value, default None
agent --pass-env: value, multiple, default None
agent --folder: value, default None
agents: needs nothing
agents --json: switch, default False
