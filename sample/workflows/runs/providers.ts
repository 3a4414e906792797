type Data = Record<string, unknown>;

function overdueInvoices({ invoices = [] }: Data): Data {
  if (!Array.isArray(invoices)) throw new Error('`invoices` must be a list.');
  return { overdue: (invoices as { due: string }[]).filter(({ due }) => Date.parse(due) < Date.now()) };
}

/** What each step does with the data of the one before. They work on the run's input, in place of outside services. */
export const PROVIDERS: Record<string, (data: Data) => Data> = {
  billing: overdueInvoices,
  crm: ({ contacts = [] }) => ({ contacts }),
  chat: (data) => ({
    message: Object.entries(data)
      .map(([name, rows]) => `${[rows].flat().length} ${name}`)
      .join(', '),
  }),
};
