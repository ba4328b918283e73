/** So many broken soaks start the timeout again. After that it goes on, so pods that keep breaking it fail in the end. */
export const mostSoakRestarts = 3;
