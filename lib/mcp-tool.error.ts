/**
 * An error meant for the model, which reads it as `CODE: message`.
 *
 * @example
 * throw new McpToolError('OUT_OF_STOCK', 'No Volvo is left. Try another brand.');
 */
export class McpToolError extends Error {
  override readonly name = 'McpToolError';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}
