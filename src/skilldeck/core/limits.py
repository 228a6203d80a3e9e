"""Fixed limits on the size of input. docs/reference/security.md states them; `Limits` in the settings bounds a run."""

MANIFEST_BYTES = 1_000_000
DEFINITION_LIST_BYTES = 256_000_000
YAML_ALIASES = 100
YAML_NODES = 100_000  # counted with aliases expanded
NESTING = 32
CALL_DEPTH = 16  # workflows and presets within each other
IDENTIFIER_LENGTH = 200  # users, sessions and grants
ARGUMENT_BYTES = 1_000_000
REQUEST_BYTES = 1_000_000
INSTRUCTION_BYTES = 100_000
CONTEXT_BYTES = 100_000
ANSWER_SCHEMA_BYTES = 100_000
REPLY_BYTES = 4_000_000
RESULT_BYTES = 16_000_000
FILE_BYTES = 16_000_000  # one that is attached, or that a skill returns
ATTACHMENTS = 10  # of one message or call
ATTACHMENT_BYTES = 20_000_000  # all of those together
STORED_FILES = 512
PROJECT_MODULES = 5000  # that one skill imports from outside its folder
STORED_FILE_BYTES = 16 * 1024 * 1024  # all the files of one version together
RULE_SECONDS = 30.0  # for one run of a rule's function, or of a hook
