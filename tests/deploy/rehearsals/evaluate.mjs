// Says what GitHub would do with events, using its own workflow parser and expression evaluator.
// Reads {workflow, contexts} as JSON, and prints {starts, group} for each context.
import { readFileSync } from "node:fs";
import { data, Evaluator, Lexer, Parser } from "@actions/expressions";
import { convertWorkflowTemplate, NoOperationTraceWriter, parseWorkflow } from "@actions/workflow-parser";

const { workflow, contexts } = JSON.parse(readFileSync(0, "utf8"));
const parsed = parseWorkflow({ name: "workflow.yml", content: workflow }, new NoOperationTraceWriter());
const template = await convertWorkflowTemplate(parsed.context, parsed.value);
if (template.errors?.length) throw new Error(JSON.stringify(template.errors));

// The parser puts `success() &&` before a job's condition. No job comes before this one, so it is true.
const success = { name: "success", minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(true) };

function evaluate(token, context) {
  const tokens = new Lexer(token.expression).lex().tokens;
  const tree = new Parser(tokens, Object.keys(context), [success]).parse();
  const values = JSON.parse(JSON.stringify(context), data.reviver);
  return new Evaluator(tree, values, new Map([["success", success]])).evaluate().coerceString();
}

const [job] = template.jobs;
const answers = contexts.map((context) => ({
  starts: !["false", "", "0"].includes(evaluate(job.if, context)),
  group: evaluate(job.concurrency.find("group"), context),
}));
console.log(JSON.stringify(answers));
