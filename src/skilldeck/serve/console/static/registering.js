// Registering a workflow. Its id was free when it was frozen, and someone may have taken it since.
import { request } from "./api.js";
import { filled } from "./findings.js";

export const checkWorkflow = async (yaml) => (await request("v1/workflows/check", { yaml })).json();

// Asks `question` if the workflow that was `checked` would replace a skill.
export const mayRegister = ({ id, replaces }, question) => !replaces || confirm(filled(question, { id, version: replaces }));
