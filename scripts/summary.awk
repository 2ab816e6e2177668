# Reads the output of `go test -v`. Prints each package's closing line, the log of each package that
# failed, what each failed test said last, and whatever was skipped. With CI=true, exits 1 if anything was.

function because(reason) {
	if (!(reason in said)) reasons = reasons "  " reason "\n"
	said[reason] = 1
}

BEGIN { if (no_race) because(no_race) }

/^ *--- PASS: / { passed++; next }
/^ *--- FAIL: / { failed++; failures = failures "FAILED " $3 "\n" earlier[$3] latest[$3] }
/^ *--- SKIP: / { skipped++; names = names "  " $3 "\n" }
/SKIPPED: / { because(substr($0, index($0, "SKIPPED: ") + length("SKIPPED: "))) }

/^=== RUN / { earlier[$3] = latest[$3] = "" }
/^=== / { test = $3; heading = "=== " test "\n"; next }
/^    [a-z0-9_]+\.go:[0-9]+: / && !/: from the output of / { earlier[test] = latest[test]; latest[test] = substr($0, 1, 400) "\n" }
/^\? .*no test files/ { next }
/^ok +\t/ { print; fflush(); held = heading = ""; next }
/^FAIL\t/ { print held $0; fflush(); held = heading = ""; next }
{ held = held heading $0 "\n"; heading = "" }

END {
	printf "%s\n%s%d passed, %d failed, %d skipped\n", held, failures, passed, failed, skipped
	if (!skipped && !no_race) exit
	rule = "========================================================================"
	printf "\n%s\nWARNING: NOT EVERYTHING WAS TESTED\n\n", rule
	if (skipped) printf "Skipped:\n%s\n", names
	if (reasons) printf "Because:\n%s", reasons
	print rule
	exit ENVIRON["CI"] == "true"
}
