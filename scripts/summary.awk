# Reads the output of `go test -v`. Prints each package's closing line, the log of each package that
# failed, and last of all whatever was skipped. With CI=true, exits 1 if anything was.

function because(reason) {
	if (!(reason in said)) reasons = reasons "  " reason "\n"
	said[reason] = 1
}

BEGIN { if (no_race) because(no_race) }

/^ *--- PASS: / { passed++; next }
/^ *--- FAIL: / { failed++ }
/^ *--- SKIP: / { skipped++; names = names "  " $3 "\n" }
/SKIPPED: / { because(substr($0, index($0, "SKIPPED: ") + length("SKIPPED: "))) }

/^=== / { heading = "=== " $3 "\n"; next }
/^\? .*no test files/ { next }
/^ok +\t/ { print; fflush(); held = heading = ""; next }
/^FAIL\t/ { print held $0; fflush(); held = heading = ""; next }
{ held = held heading $0 "\n"; heading = "" }

END {
	printf "%s\n%d passed, %d failed, %d skipped\n", held, passed, failed, skipped
	if (!skipped && !no_race) exit
	rule = "========================================================================"
	printf "\n%s\nWARNING: NOT EVERYTHING WAS TESTED\n\n", rule
	if (skipped) printf "Skipped:\n%s\n", names
	if (reasons) printf "Because:\n%s", reasons
	print rule
	exit ENVIRON["CI"] == "true"
}
