from riccati_verify.cli import main

main(prog_name="riccati-verify")
