import type { PromptMessage } from '@modelcontextprotocol/server';
import type { Operation, ServerRuntime } from '../call/operation.js';
import type { McpPromptOptions } from '../decorators/mcp-prompt.decorator.js';
import { McpResult } from '../mcp-result.js';
import { members, resultAnswer } from '../protocol/answer.js';
import { fileBlock, isFile, plainData, readFile, safeBlocks, safeText } from '../results/content.js';
import type { ResultContext } from '../results/presenter.js';
import { rpcFailure } from '../results/rpc-failure.js';
import { isRecord } from '../utils/values.js';
import type { Declared } from './check-declaration.js';
import { type Completer, completerOf } from './completion.js';
import { methodOperation } from './method-operation.js';

export interface Prompt extends Operation {
  completer: Completer;
}

const isMessage = (value: unknown): value is { role: PromptMessage['role']; content: unknown } =>
  isRecord(value) && (value.role === 'user' || value.role === 'assistant') && 'content' in value;

export async function compilePrompt(
  server: ServerRuntime,
  declared: Declared<McpPromptOptions>,
): Promise<Prompt> {
  const { shared, entry } = await methodOperation(server, declared);
  const { properties, required = [] } = shared.pipeline.binding.plan.schema;
  const toData = plainData(shared);

  const blocksOf = async (
    content: unknown,
    resultContext: ResultContext,
  ): Promise<PromptMessage['content'][]> => {
    if (typeof content === 'string') return [{ type: 'text', text: safeText(content, shared) }];
    if (content instanceof McpResult) return safeBlocks(content.content, shared);
    if (!isFile(content)) return [{ type: 'text', text: JSON.stringify(toData(content) ?? null) }];
    return [fileBlock(await readFile(content, shared, resultContext))];
  };
  const messagesOf = async (value: unknown, resultContext: ResultContext): Promise<PromptMessage[]> => {
    const given =
      isRecord(value) && Array.isArray(value.messages) ? (value.messages as unknown[]) : [value].flat();
    if (given.length === 0 || !given.every(isMessage))
      return (await blocksOf(value, resultContext)).map((content) => ({ role: 'user', content }));
    const messages = given.map(async ({ role, content }) => {
      const blocks =
        isRecord(content) && 'type' in content
          ? safeBlocks([content], shared)
          : await blocksOf(content, resultContext);
      return blocks.map((block) => ({ role, content: block }));
    });
    return (await Promise.all(messages)).flat();
  };

  const listed = Object.entries(properties).map(([argument, { title, description }]) => ({
    name: argument,
    title,
    description,
    required: required.includes(argument),
  }));
  const operation: Operation = {
    ...shared,
    listing: JSON.stringify({ ...entry, arguments: listed }),
    fail: rpcFailure,
    present: async (value, resultContext) =>
      resultAnswer(
        resultContext.scrubJson(
          members({ description: entry.description, messages: await messagesOf(value, resultContext) }),
        ),
      ),
  };
  return { ...operation, completer: completerOf(operation, declared) };
}
